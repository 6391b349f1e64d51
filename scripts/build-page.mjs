import { buildPage } from "./setup/page.mjs";

buildPage();
