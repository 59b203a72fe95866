import { defineState, type StateModule } from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { type Dict, dict, pythonStr } from "../../python/index.ts";
import { hostName, knownHostParams, knownHostsName } from "../common/known-hosts.ts";

const present = defineState({
  doc: "Keeps a host's key in a known-hosts file: the given key, the one with the given fingerprint, or those that the host offers.",
  params: { name: hostName, ...knownHostParams },
  strict: true,
  async apply({ name: hostname, enc, hash_known_hosts, timeout, ...given }, context) {
    // A fingerprint chooses among the keys that the host offers. With a key, as in Salt, the host isn't asked.
    const known = given.key ? { ...given, fingerprint: undefined } : given;
    const config = knownHostsName(known);
    if (context.test) {
      const status = await context.call("ssh.check_known_host", [], dict({ hostname, ...known }));
      if (status === "exists") return unchanged(`Host ${hostname} is already in ${config}`);
      return {
        result: null,
        comment: `Key for ${hostname} is set to be ${status === "add" ? "added to" : "updated in"} ${config}`,
      };
    }
    const request = dict({ hostname, enc, hash_known_hosts, timeout, ...known });
    const outcome = (await context.call("ssh.set_known_host", [], request)) as Dict;
    if (outcome.get("status") === "exists") return unchanged(`${hostname} already exists in ${config}`);
    if (outcome.get("status") === "error")
      return { result: false, comment: pythonStr(outcome.get("error") ?? "") };
    const added = outcome.get("new") as Dict[];
    const detail = known.key ? "key" : "fingerprint";
    const comment = `${hostname}'s key saved to ${config} (${detail}: ${added[0]?.get(detail)})`;
    return changed(context, comment, dict({ old: outcome.get("old"), new: added }));
  },
});

const { user, config, port } = knownHostParams;

const absent = defineState({
  doc: "Takes a host's keys out of a known-hosts file.",
  params: { name: hostName, user, config, port },
  strict: true,
  async apply({ name: hostname, ...place }, context) {
    const request = dict({ hostname, ...place });
    const old = await context.call("ssh.get_known_host_entries", [], request);
    if (!old) return unchanged("Host is already absent");
    if (context.test)
      return {
        result: null,
        comment: `Key for ${hostname} is set to be removed from ${knownHostsName(place)}`,
      };
    await context.call("ssh.rm_known_host", [], request);
    return changed(context, `Removed ${hostname} from ${knownHostsName(place)}`, dict({ old, new: null }));
  },
});

export const states: StateModule = { present, absent };
