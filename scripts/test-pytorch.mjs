// npm run test:pytorch: the tests that need PyTorch or the Hugging Face hub. Arguments go to pytest.
import { installChromium } from "./setup/browser.mjs";
import { buildPage } from "./setup/page.mjs";
import { installPyTorch } from "./setup/pytorch.mjs";
import { run } from "./setup/shell.mjs";

const python = installPyTorch();
buildPage();
installChromium(python);

const chosen =
  process.argv.length > 2 ? process.argv.slice(2) : ["-n", "2", "--dist", "worksteal", "tests/browser/pytorch"];
process.exit(run([python, "-m", "pytest", "-m", "pytorch", ...chosen]) ? 0 : 1);
