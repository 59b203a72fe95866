import { join } from "node:path";
import { action, type ExecutionModule } from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import { createVirtualenv, virtualenvParams } from "../../host/pip/index.ts";
import { commandReport, runProgram } from "../../host/programs/index.ts";

export const functions: ExecutionModule = {
  create: action(
    "Makes a Python environment in a folder.",
    { path: absolutePath, ...virtualenvParams },
    async (named, context) => commandReport(await createVirtualenv(context, named.path, named)),
  ),
  get_site_packages: action(
    "Returns the folder of an environment's packages.",
    { venv: absolutePath },
    async ({ venv }, context) => {
      const argv = [join(venv, "bin/python"), "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"];
      return (await runProgram(context, { argv })).stdout.trim();
    },
  ),
};
