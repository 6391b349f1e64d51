// Makes sure that there is a Chromium for the tests.
import { fail, output, run } from "./shell.mjs";

// Mesa gives WebGL a software renderer that is four times as fast as Chromium's own.
const DEBIAN_PACKAGES = ["chromium", "libegl1", "libegl-mesa0", "libgl1-mesa-dri", "libgles2"];

/** @param {string} python one that has tensorlap */
export function installChromium(python) {
  const locate = [python, "-m", "tensorlap.server.benchmarking.headless.locate"];
  let program = output(locate);
  if (program === null) {
    download(python);
    program = output(locate);
  }
  if (program === null) {
    fail("No Chromium could be found or installed. Install Chrome, Chromium or Edge, or set TENSORLAP_CHROMIUM.");
  }
  // Spares each later command the search, which takes half a second for Playwright's download.
  process.env.TENSORLAP_CHROMIUM = program;
}

/** @param {string} python */
function download(python) {
  if (process.env.TENSORLAP_CHROMIUM) {
    fail(`TENSORLAP_CHROMIUM is ${process.env.TENSORLAP_CHROMIUM}, which is not a program. Correct it, or unset it.`);
  }
  console.log("No Chromium was found. Trying Playwright's download.");
  const canUseApt = process.getuid?.() === 0 && output(["apt-get", "--version"]) !== null;
  const downloaded = output([python, "-m", "playwright", "install", "--no-shell", "chromium"]) !== null;
  if (downloaded && canUseApt) run([python, "-m", "playwright", "install-deps", "chromium"]);
  if (!downloaded && canUseApt) {
    console.log("That failed. Installing Debian's package.");
    run(["apt-get", "update", "-qq"]);
    run(["apt-get", "install", "-qq", "--no-install-recommends", ...DEBIAN_PACKAGES], {
      DEBIAN_FRONTEND: "noninteractive",
    });
  }
}
