"""Scripts that make a page take its software renderers for real GPUs."""

REAL_WEBGPU = "Object.defineProperty(GPUAdapter.prototype, 'info', {value: {architecture: 'hopper'}});"
NO_WEBGPU = "delete Navigator.prototype.gpu;"
REAL_WEBGL = """{ const {getParameter} = WebGL2RenderingContext.prototype;
  WebGL2RenderingContext.prototype.getParameter = function (name) { return name === 0x9246 ? "Mali" : getParameter.call(this, name); }; }"""
