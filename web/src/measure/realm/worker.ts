import { createRuntime } from "../../runtimes/adapters";
import { serveJobs } from "./server";

serveJobs((name) => createRuntime(name, async (url) => importScripts(url)));
