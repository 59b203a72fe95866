import fc from "fast-check";
import { expect, it } from "vitest";
import { formatKeyLine, parseKeyLine } from "../../../libs/modules/common/key-line.ts";
import { formatEntry, parseEntry } from "../../../libs/modules/common/repositories/apt-line.ts";
import { formatCrontab, jobEntry, parseCrontab } from "../../../libs/modules/cron/crontab.ts";

const word = fc.stringMatching(/^[a-z]{1,5}$/);
const phrase = fc.stringMatching(/^[a-z][a-z #=@*"]{0,12}[a-z]$/);
const seeded = { seed: 7 };

it("reads back the cron jobs that it writes", () => {
  const job = fc.record({
    schedule: fc.constantFrom(["@daily"], ["*/5", "1-3", "*", "jan", "0"]),
    command: phrase,
    identifier: fc.option(phrase, { nil: undefined }),
    comment: fc.option(phrase, { nil: undefined }),
    commented: fc.boolean(),
  });
  const property = fc.property(fc.array(job), (jobs) => {
    const written = formatCrontab({ unmanaged: [], entries: jobs.map(jobEntry) });
    expect(parseCrontab(written).entries.map((entry) => entry.job)).toEqual(jobs);
  });
  fc.assert(property, seeded);
});

it("reads back the apt entries that it writes", () => {
  const entry = fc.record({
    disabled: fc.boolean(),
    type: fc.constantFrom("deb", "deb-src"),
    options: fc.array(fc.tuple(word, word)).map((pairs) => new Map(pairs)),
    uri: word.map((path) => `file:/${path}`),
    dist: word,
    comps: fc.array(word),
    comment: fc.oneof(fc.constant(""), phrase),
  });
  const property = fc.property(entry, (given) => {
    expect(parseEntry(formatEntry(given))).toEqual(given);
  });
  fc.assert(property, seeded);
});

it("reads back the authorized keys that it writes", () => {
  const key = fc.record({
    options: fc.oneof(
      fc.constant(""),
      phrase.map((text) => `no-pty,command=${JSON.stringify(text)}`),
    ),
    type: fc.constantFrom("ssh-rsa", "sk-ssh-ed25519@openssh.com"),
    key: word,
    comment: fc.oneof(fc.constant(""), phrase),
  });
  const property = fc.property(key, (given) => {
    expect(parseKeyLine(formatKeyLine(given))).toEqual(given);
  });
  fc.assert(property, seeded);
});
