import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { PACKAGE_ROOT } from "../support/commands.ts";

/** The sources that the build put in what a program loads at start. */
function startUpSources(program: string): string[] {
  const path = join(PACKAGE_ROOT, "dist", "programs", program, "start-up.json");
  return Object.keys(JSON.parse(readFileSync(path, "utf8")));
}

const DATABASE = /^(pg[/-]|kysely\/|@electric-sql\/|services\/jobcache\/)/;
const RENDERER = /^libs\/(template|sls|pillar|states)\//;
const RARELY_NEEDED =
  /^(yargs$|iconv-lite|pino-pretty|nkeys\.js\/|tweetnacl\/|nats\/lib\/jetstream\/(kv|objectstore)|thread-stream\/)/;

describe("what a program loads at start", () => {
  it.each(["brine", "brine-run", "brine-key", "brine-minion"])(
    "%s has no database client and no renderer",
    (program) => {
      const sources = startUpSources(program);
      expect(sources).toContain(`cli/programs/${program}.ts`);
      for (const unwanted of [DATABASE, RENDERER, RARELY_NEEDED])
        expect(sources.filter((source) => unwanted.test(source))).toEqual([]);
    },
  );

  it("a job's process has the state engine, but no client of the bus or a database, and no logger", () => {
    const sources = startUpSources("job-process");
    expect(sources).toContain("libs/states/run/runner.ts");
    for (const unwanted of [/^(nats|pino)\//, DATABASE, RARELY_NEEDED])
      expect(sources.filter((source) => unwanted.test(source))).toEqual([]);
  });

  it.each(["brine", "brine-minion"])("%s takes from libs/python only what it uses", (program) => {
    const unused = /^(ipaddr\.js\/|libs\/python\/(ip-address|seeded-random|regex\/compile))/;
    expect(startUpSources(program).filter((source) => unused.test(source))).toEqual([]);
  });

  it("the patterns do find those parts where they belong", () => {
    expect(startUpSources("brine-jobcache").some((source) => DATABASE.test(source))).toBe(true);
    expect(startUpSources("pillar-worker").some((source) => RENDERER.test(source))).toBe(true);
  });
});

it("a minion starts without the code for a schedule and for beacons", () => {
  const unused = /croner|libs\/(schedule|beacons|duties)\//;
  expect(startUpSources("brine-minion").filter((source) => unused.test(source))).toEqual([]);
});
