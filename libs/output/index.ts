export { type Color, Palette } from "./colors.ts";
export { formatOutput, isOutputter, OUTPUTTERS, type Outputter } from "./format-output.ts";
export { STATE_OUTPUT_MODES } from "./highstate.ts";
export { printable, printableLine } from "./printable.ts";
export { OutputError, type OutputOptions } from "./settings.ts";
export { counted, someOf } from "./wording.ts";
