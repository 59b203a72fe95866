import type { StateModule } from "../../state-function.ts";
import { absent } from "./absent.ts";
import { directory } from "./directory.ts";
import { managed } from "./managed.ts";
import { symlink } from "./symlink.ts";

export const file: StateModule = { absent, directory, managed, symlink };
