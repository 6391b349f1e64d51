import { serveJobs } from "./realm-inside";
import { TfjsRuntime } from "./tfjs/runtime";

serveJobs(new TfjsRuntime(async (url) => importScripts(url)));
