// A page cannot empty the browser's cache of shaders, but it can make its shaders differ from all that are in it.
// A driver's own cache may still see through that.

export function saltShaders(): void {
  const salt = Math.floor(Math.random() * 1e9);
  for (const context of [globalThis.WebGL2RenderingContext, globalThis.WebGLRenderingContext]) {
    if (!context) continue;
    const { shaderSource } = context.prototype;
    context.prototype.shaderSource = function (shader, source) {
      // A varying's name survives translation, as a comment would not.
      shaderSource.call(this, shader, source.replaceAll("resultUV", `resultUV${salt}`));
    };
  }
  if (!globalThis.GPUDevice) return;
  const { createShaderModule } = GPUDevice.prototype;
  GPUDevice.prototype.createShaderModule = function (descriptor: GPUShaderModuleDescriptor) {
    // The browser's compiler would drop a constant that nothing uses, but it keeps a store.
    const code = descriptor.code.replace(/@compute[^{]*\{/, `var<private> salt: u32;\n$& salt = ${salt}u;`);
    return createShaderModule.call(this, { ...descriptor, code });
  };
}
