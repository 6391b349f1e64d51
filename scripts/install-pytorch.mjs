// The converter runs this under `npm start`, when a model first needs PyTorch.
import { installPyTorch } from "./setup/pytorch.mjs";

installPyTorch();
