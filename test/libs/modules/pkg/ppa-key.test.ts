import { expect, it, vi } from "vitest";
import { planPpa, ppaOf } from "../../../../libs/modules/common/repositories/ppa.ts";
import { dict } from "../../../../libs/python/index.ts";

const KEY = Buffer.from([0x98, 1, 4]);
const ARMORED = `-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n${KEY.toString("base64")}\n-----END PGP PUBLIC KEY BLOCK-----\n`;

/** A plan writes nothing, and `http.query` is answered here. */
function plan(answer: object, { test = false, os = "Ubuntu" } = {}) {
  const call = vi.fn(async () => dict(answer));
  const context = { test, call, grains: () => dict({ os, oscodename: "jammy" }) };
  const request = { name: "ppa:no-such-team/tools", enabled: true };
  return { call, planned: planPpa(ppaOf(request, context), request, context) };
}

it("asks Launchpad for a PPA's key, though not in test mode", async () => {
  const { call, planned } = plan({ dict: ARMORED });
  expect([...(await planned).files.values()]).toContainEqual(KEY);
  expect(call.mock.calls[0][1]).toEqual([
    "https://api.launchpad.net/devel/~no-such-team/+archive/ubuntu/tools?ws.op=getSigningKeyData",
  ]);
  const trial = plan({}, { test: true });
  expect((await trial.planned).changes).toEqual(dict({ repo: "ppa:no-such-team/tools" }));
  expect(trial.call).not.toHaveBeenCalled();
});

it("adds no PPA without its key, or on Debian", async () => {
  await expect(plan({ error: "HTTP 404: Not Found" }).planned).rejects.toThrow("Launchpad gave no key");
  expect(() => plan({}, { os: "Debian" })).toThrow("PPAs are for Ubuntu");
});
