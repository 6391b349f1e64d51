// The page that `ship` writes. It runs the package beside it, as an app would.
import { render } from "preact";
import "../src/styles/base.css";
import "../src/styles/controls.css";
import "./demo.css";
import { App, type Package } from "./app";

const shipped: Package = await import(/* @vite-ignore */ new URL("./index.js", location.href).href);
const main = document.querySelector("main") as HTMLElement;
main.replaceChildren();
render(<App shipped={shipped} />, main);
