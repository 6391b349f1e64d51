// npm run generate: rewrite the files that are derived from others. With --check, fail if one is stale.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import openapiTypes, { astToString } from "openapi-typescript";
import { python } from "./setup/python.mjs";
import { fail, output, root } from "./setup/shell.mjs";
import { tfjsOps } from "./tfjs-ops.mjs";

/** @returns {Promise<string>} */
async function apiTypes() {
  const script =
    "import json; from tensorlap.server.http import openapi, routes; print(json.dumps(openapi.document(routes.api)))";
  const document = JSON.parse(output([python, "-c", script]) ?? fail("The server does not import. Run `npm test`."));
  // The page sends every field, so it needs only the forms that answers have.
  const schemas = Object.fromEntries(
    Object.entries(document.components.schemas).filter(([name]) => !name.endsWith("Input")),
  );
  const types = astToString(await openapiTypes({ ...document, paths: {}, components: { schemas } }), {
    formatOptions: { removeComments: true },
  });
  return `// Generated from the server's OpenAPI document by \`npm run generate\`.\n${types}`;
}

/**
 * @param {string} module in the server's records
 * @param {string} expression
 * @returns {string}
 */
function asJson(module, expression) {
  const script = `import json; from tensorlap.server.records.${module} import *; print(json.dumps(${expression}, default=vars, indent=2))`;
  return `${output([python, "-c", script]) ?? fail("The server does not import. Run `npm test`.")}\n`;
}

const files = {
  "converter/tensorlap/converter/targets/tfjs/tfjs_ops.json": await tfjsOps(),
  "web/src/api/schema.d.ts": await apiTypes(),
  "web/src/api/runtimes.json": asJson("runtimes", "RUNTIMES"),
  "web/src/api/recipes.json": asJson("recipes", "for_the_page()"),
};
for (const [name, content] of Object.entries(files)) {
  const file = path.join(root, name);
  if (!process.argv.includes("--check")) writeFileSync(file, content);
  else if (!existsSync(file) || readFileSync(file, "utf8") !== content)
    fail(`${name} is stale. Run \`npm run generate\`.`);
}
