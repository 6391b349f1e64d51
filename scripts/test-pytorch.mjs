// npm run test:pytorch: the tests that need PyTorch, JAX, scikit-learn or the Hugging Face hub. Arguments go to pytest.
import { installChromium } from "./setup/browser.mjs";
import { installExtra } from "./setup/extras.mjs";
import { buildPage } from "./setup/page.mjs";
import { run } from "./setup/shell.mjs";

const python = installExtra("pytorch");
installExtra("classical");
installExtra("jax");
buildPage();
installChromium(python);

const chosen =
  process.argv.length > 2 ? process.argv.slice(2) : ["-n", "2", "--dist", "worksteal", "tests/browser/pytorch"];
process.exit(run([python, "-m", "pytest", "-m", "pytorch", ...chosen]) ? 0 : 1);
