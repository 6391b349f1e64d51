// Lets the worker's files find one another under any names.
//
// An app's bundler copies them as plain assets, and renames each, so none can import another by its path. Each chunk so
// becomes a function, which is given `link` to import by. The page tells the worker every file's address.
//
//   import{a as b}from"./x-HASH.js"; … export{c as d};    →    export default async link=>{const{a:b}=await link("x"); … return{d:c}}
import { parseAst } from "rolldown/parseAst";

/** Vite puts a smaller asset in a data: address, which a page's policy may forbid. */
const LEAST_BYTES = 4096;

/** `own` has the chunks that are in the script itself. */
const LINKER = `const linked={};let parts;
addEventListener("message",({data})=>parts??=data.argument?.parts);
const link=name=>linked[name]??=own[name]?own[name](link):import(/* @vite-ignore */parts[name]).then(part=>part.default(link));`;

/** @param {string} file */
const nameOf = (file) => file.replace(/^\.\/|-.{8}\.js$/g, "");

/** @param {string} code */
function asFunction(code) {
  const imports = [];
  const exports = [];
  let body = "";
  let end = 0;
  for (const node of parseAst(code).body) {
    if (node.type !== "ImportDeclaration" && node.type !== "ExportNamedDeclaration") continue;
    /** @param {{ start: number, end: number }} part */
    const text = (part) => code.slice(part.start, part.end);
    if (node.type === "ImportDeclaration") {
      const names = node.specifiers.map(
        (each) => `${text("imported" in each ? each.imported : each)}:${text(each.local)}`,
      );
      imports.push(`const{${names}}=await link("${nameOf(node.source.value)}");`);
    } else exports.push(...node.specifiers.map((each) => `${text(each.exported)}:${text(each.local)}`));
    body += code.slice(end, node.start);
    end = node.end;
  }
  const linked = (body + code.slice(end)).replace(
    /\bimport\([`"]\.\/([^`"]+)[`"]\)/g,
    (_, file) => `link("${nameOf(file)}")`,
  );
  return `async link=>{${imports.join("")}${linked};return{${exports}}}`;
}

/** @type {import("rolldown").Plugin} */
export const linking = {
  name: "linking",
  generateBundle(_options, bundle) {
    const chunks = Object.values(bundle).filter((each) => each.type === "chunk");
    const entry = /** @type {import("rolldown").OutputChunk} */ (chunks.find(({ isEntry }) => isEntry));
    // What the script always needs comes with it, in one request.
    const own = chunks.filter((chunk) => chunk === entry || entry.imports.includes(chunk.fileName));
    const table = own.map(({ fileName, code }) => `"${nameOf(fileName)}":${asFunction(code)}`);
    for (const chunk of chunks) {
      if (!own.includes(chunk)) chunk.code = `export default ${asFunction(chunk.code)}`.padEnd(LEAST_BYTES);
      else if (chunk !== entry) delete bundle[chunk.fileName];
    }
    entry.code = `const own={${table}};\n${LINKER}link("${nameOf(entry.fileName)}");`;
  },
};
