import { Palette } from "./colors.ts";

/** An unknown outputter, or an option with a bad value. */
export class OutputError extends Error {
  override name = "OutputError";
}

/** The data is not of the shape that the outputter shows, so it is shown as `nested`. */
export class ShapeMismatch extends Error {}

/** Salt's configuration keys. Others are passed over, so a whole configuration can be given. */
export interface OutputOptions {
  color?: boolean | undefined;
  /** `nested` shows keys in red when this is not 0. */
  retcode?: number | null | undefined;
  output_indent?: number | string | null | undefined;
  nested_indent?: number | undefined;
  state_output?: string | undefined;
  state_verbose?: boolean | undefined;
  state_output_diff?: boolean | undefined;
  state_output_profile?: boolean | undefined;
  state_output_pct?: boolean | undefined;
  state_compress_ids?: boolean | undefined;
  state_tabular?: boolean | string | undefined;
  state_output_exclude?: string | boolean | readonly unknown[] | undefined;
  state_output_terse?: string | boolean | readonly unknown[] | undefined;
  [tableOption: `out.table.${string}`]: unknown;
}

export const MAX_WIDTH = 1000;

/** Reads options, which come from YAML and command lines, and refuses bad ones by name. */
export class Settings {
  readonly palette: Palette;
  readonly #options: OutputOptions;

  constructor(options: OutputOptions) {
    this.#options = options;
    this.palette = new Palette(this.flag("color", false));
  }

  raw(key: keyof OutputOptions): unknown {
    return this.#options[key];
  }

  flag(key: keyof OutputOptions, fallback: boolean): boolean {
    const value = this.raw(key) ?? fallback;
    return typeof value === "boolean" ? value : this.refuse(key, "True or False");
  }

  text(key: keyof OutputOptions, fallback: string): string {
    const value = this.raw(key) ?? fallback;
    return typeof value === "string" ? value : this.refuse(key, "text");
  }

  choice<T extends string>(key: keyof OutputOptions, choices: readonly T[], fallback: T): T {
    const value = this.text(key, fallback).toLowerCase();
    return choices.find((choice) => choice === value) ?? this.refuse(key, `one of ${choices.join(", ")}`);
  }

  width(key: keyof OutputOptions, fallback: number): number {
    const value = this.raw(key) ?? fallback;
    if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= MAX_WIDTH)
      return value;
    return this.refuse(key, `a whole number from 0 to ${MAX_WIDTH}`);
  }

  /** `output_indent`: `null` or a negative number asks for one line. */
  indent(): number | "pretty" | "compact" | undefined {
    const value = this.raw("output_indent");
    if (value === undefined || value === "pretty") return value;
    if (value === null || (typeof value === "number" && value < 0)) return "compact";
    return this.width("output_indent", 0);
  }

  refuse(key: keyof OutputOptions, expected: string): never {
    throw new OutputError(`The option ${key} must be ${expected}, not "${String(this.raw(key))}".`);
  }
}
