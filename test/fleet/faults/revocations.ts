import { cpSync } from "node:fs";
import { expect } from "vitest";
import { isRefusedCredential } from "../../../libs/bus/index.ts";
import { loadMinionConfig, minionPaths } from "../../../libs/config/index.ts";
import type { FaultFleet } from "./fleet.ts";

/** Deletes a minion's key and revokes a new operator. Gives a way to ask a broker whether it still takes them. */
export async function revokeBoth(fleet: FaultFleet, minion: string, operator: string, brokerIndex = 0) {
  const { sandbox } = fleet;
  const files = [`${minion}.creds`, `${operator}.creds`];
  const key = async (...argv: string[]) => expect(await sandbox.key(...argv)).toMatchObject({ code: 0 });
  const admits = (index: number): Promise<boolean[]> =>
    Promise.all(
      files.map((file) =>
        fleet.connect(file, index).then(
          (connection) => connection.close().then(() => true),
          (error: unknown) => (isRefusedCredential(error) ? false : Promise.reject(error)),
        ),
      ),
    );
  cpSync(minionPaths(loadMinionConfig(sandbox.path("minions", minion))).credential, sandbox.path(files[0]));
  await key("--issue-operator", operator, "--credential-file", sandbox.path(files[1]));
  expect(await admits(brokerIndex)).toEqual([true, true]);
  await key("-y", "-d", minion);
  await key("-y", "--revoke-operator", operator);
  expect(await admits(brokerIndex)).toEqual([false, false]);
  return admits;
}
