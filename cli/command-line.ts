/** How a command declares its options, for the parser, its help and the shell's completion. */

export interface OptionSpec {
  /** `strings` may be given several times. */
  readonly type: "flag" | "string" | "strings" | "number";
  readonly describe: string;
  readonly alias?: readonly string[];
  readonly choices?: readonly string[];
  /** The heading that help lists it under. */
  readonly group?: string;
}

export interface CommandLine<Options extends Record<string, OptionSpec> = Record<string, OptionSpec>> {
  readonly name: string;
  /** What follows the command's name in the usage line, and any text after it. */
  readonly usage: string;
  readonly options: Options;
  readonly examples?: readonly (readonly [command: string, purpose: string])[];
  /** Salt's options that Brine lacks: their names, parted by spaces, and what to do instead. */
  readonly unsupported?: Readonly<Record<string, string>>;
  /** What the shell may offer for the next word, or for the value of `option`. */
  suggest?(typed: Typed): Promise<readonly string[]>;
}

/** A command line that is still being typed. */
export interface Typed {
  readonly words: readonly string[];
  /** The last value of each option given; empty for a flag. */
  readonly options: ReadonlyMap<string, string>;
  readonly option: string | undefined;
  /** The word under the cursor. */
  readonly partial: string;
}
