import { mapping, optional, text } from "../../execution/index.ts";
import { sendEvent } from "../../protocol/index.ts";
import { dict } from "../../python/index.ts";
import { defineQuery } from "../runner.ts";

export const send = defineQuery({
  doc: "Puts an event with this tag and this mapping into the log.",
  right: "operate",
  params: { tag: text, data: optional(mapping) },
  async run({ tag, data = dict() }, { host }) {
    await host.ask(sendEvent, { tag, data });
    return true;
  },
});
