import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";

/** The file comes first: issuing voids what the name had before, so what is issued must not be lost. */
export async function writeIssued(path: string, issue: () => Promise<string>): Promise<void> {
  const file = createPrivateFile(path);
  try {
    writeFileSync(file, await issue());
  } catch (error) {
    rmSync(path);
    throw error;
  } finally {
    closeSync(file);
  }
}

function createPrivateFile(path: string): number {
  try {
    return openSync(path, "wx", 0o600);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const problem = code === "EEXIST" ? "exists, and is never overwritten" : `can't be created (${message})`;
    throw new ExitError(EXIT.failed, `${path} ${problem}. Nothing was issued; name another file.`);
  }
}
