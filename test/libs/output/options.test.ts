import { expect, test } from "vitest";
import { formatOutput, type OutputOptions } from "../../../libs/output/index.ts";

function state(order: number, name: string, fields: object) {
  const common = {
    name,
    __run_num__: order,
    __sls__: "app",
    comment: "ok",
    start_time: "10:00",
    duration: 1.5,
  };
  return { [`pkg_|-tools_|-${name}_|-installed`]: { ...common, result: true, changes: {}, ...fields } };
}

const run = {
  web1: {
    ...state(0, "git", {}),
    ...state(1, "vim", { changes: { new: "9" } }),
    ...state(2, "zsh", { result: false, warnings: ["long-winded ".repeat(7)] }),
  },
};

test.each<[OutputOptions, string]>([
  [{}, `    Warnings: ${"long-winded ".repeat(5)}long-\n              winded long-winded\n`],
  [{}, "Failed:    1\nWarnings:  1\n"],
  [
    { state_output: "terse", state_tabular: true },
    "\n10:00 [    1.5 ms]        pkg.installed  Changed   Name: vim\n",
  ],
  [{ state_output: "terse", state_tabular: "{1:>5}|{4}|{6[comment]}" }, "web1:\n  git|Clean|ok\n"],
  [
    { state_output: "mixed_id", state_output_profile: false },
    "  Name: tools - Function: pkg.installed - Result: Clean\n",
  ],
  [{ state_output: "filter", state_output_terse: "False", state_output_exclude: [true] }, "web1:\nWarnings:"],
  [{ state_output: "terse", state_output_diff: true }, "web1:\n  Name: vim"],
  [{ state_output_pct: true }, "Success %: 66.67\nFailure %: 33.33\n"],
  [{ state_compress_ids: true }, "          ID: tools (2)\n"],
  [{ state_compress_ids: true }, "Succeeded: 2 (changed=1)\n"],
  [{ color: true }, "\x1b[0;31mweb1:\x1b[0;0m\n\x1b[0;32m----------"],
])("highstate with %j", (options, excerpt) => {
  expect(formatOutput(run, "highstate", options)).toContain(excerpt);
});

test("highstate unwraps a runner's return, but not a minion named data", () => {
  expect(formatOutput({ outputter: "highstate", data: run }, "highstate")).toBe(
    formatOutput(run, "highstate"),
  );
  expect(formatOutput({ data: run.web1 }, "highstate")).toContain("Summary for data");
});

test("nested has Salt's colours, with red keys after a failure", () => {
  expect(formatOutput({ a: 1 }, "nested", { color: true })).toBe(
    "\x1b[0;36ma\x1b[0;0m:\n    \x1b[0;1;33m1\x1b[0;0m",
  );
  expect(formatOutput({ a: [] }, "nested", { color: true, retcode: 1 })).toBe("\x1b[0;31ma\x1b[0;0m:");
});

test("nested sorts numeric keys by size, and mixed keys as text", () => {
  const withKeys = (...keys: unknown[]) => formatOutput(new Map(keys.map((key) => [key, ""])), "nested");
  expect(withKeys(10, 9)).toBe("9:\n10:");
  expect(withKeys(9, "a", 10)).toBe("10:\n9:\na:");
});

test("table lines up rows that lack a key", () => {
  const options = { "out.table.justify": "left", "out.table.separate_rows": false };
  expect(formatOutput([{ if_name: "eth0", up: true }, { up: false }], "table", options).split("\n")).toEqual([
    "    | If Name | Up    |",
    "    -------------------",
    "    | eth0    | True  |",
    "    |         | False |",
  ]);
});

test("the small outputters", () => {
  expect(formatOutput({ b: "gone", a: "x" }, "no_return")).toBe("a:\n    x\nb:\n    gone");
  expect(formatOutput({ b: null, a: [1] }, "pprint")).toBe("{'a': [1], 'b': None}");
  expect(formatOutput({ a: 1 }, "quiet")).toBe("");
});

test.each(["key", "highstate", "newline_values_only"])(
  "%s shows data of another shape as nested",
  (outputter) => {
    expect(formatOutput(["a"], outputter)).toBe("- a");
  },
);

test.each<[string, OutputOptions, string]>([
  ["pony", {}, '"pony" is not supported. Use one of: highstate, json'],
  ["constructor", {}, "not supported"],
  ["highstate", { state_output: "brief" }, "state_output must be one of full, terse"],
  ["highstate", { state_output: "terse", state_tabular: "{9}" }, "state_tabular must be a format"],
  ["json", { output_indent: 1e9 }, "output_indent must be a whole number"],
  ["pprint", { output_indent: 4 }, "output_indent must be 1"],
])("%s with %j is refused by name", (outputter, options, cause) => {
  expect(() => formatOutput(run, outputter, options)).toThrow(cause);
});
