// The converter runs this under `npm start`, when a model first needs PyTorch.
import { installExtra } from "./setup/extras.mjs";

installExtra("pytorch");
