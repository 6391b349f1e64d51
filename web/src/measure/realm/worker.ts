import { createRuntime } from "../../runtimes/adapters";
import { serveRequests } from "./server";

serveRequests((name) => createRuntime(name, async (url) => importScripts(url)));
