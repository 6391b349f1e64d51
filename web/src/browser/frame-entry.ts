import { serveRequests } from "../measure/realm/server";
import { createRuntime } from "../runtimes/adapters";

function loadScript(src: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const onerror = (): void => reject(Error(`${src} did not load`));
    document.head.append(Object.assign(document.createElement("script"), { src, onload: () => resolve(), onerror }));
  });
}

serveRequests((name) => createRuntime(name, loadScript));
