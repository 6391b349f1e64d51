import { createRuntime } from "../runtimes/adapters";
import { serveJobs } from "./realm-inside";

serveJobs((name) => createRuntime(name, async (url) => importScripts(url)));
