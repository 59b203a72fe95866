const COLOR_CODES = {
  red: "31",
  green: "32",
  blue: "34",
  magenta: "35",
  cyan: "36",
  lightGray: "37",
  darkGray: "1;30",
  lightRed: "1;31",
  lightGreen: "1;32",
  lightYellow: "1;33",
  lightBlue: "1;34",
  lightMagenta: "1;35",
  white: "1;37",
  end: "0",
} as const;

export type Color = keyof typeof COLOR_CODES;

/** Salt's colour sequences, or none at all. */
export class Palette {
  readonly #enabled: boolean;

  constructor(enabled: boolean) {
    this.#enabled = enabled;
  }

  code(color: Color): string {
    return this.#enabled ? `\x1b[0;${COLOR_CODES[color]}m` : "";
  }

  paint(color: Color, text: string): string {
    return this.code(color) + text + this.code("end");
  }
}
