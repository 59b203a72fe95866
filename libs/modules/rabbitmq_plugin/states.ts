import type { StateFunction, StateModule } from "../../execution/index.ts";
import { operand, optionalText } from "../../host/programs/index.ts";
import { dict } from "../../python/index.ts";
import { definePlannedState } from "../common/planned-state.ts";
import { RabbitMq } from "../common/rabbitmq.ts";

function switched(word: "enabled" | "disabled"): StateFunction {
  const isOn = word === "enabled";
  return definePlannedState({
    doc: `Makes sure that a RabbitMQ plugin is ${word}.`,
    params: { name: operand, runas: optionalText },
    async plan({ name, runas }, context) {
      const server = new RabbitMq(context, { runas });
      if ((await server.enabledPlugins()).includes(name) === isOn)
        return `Plugin '${name}' is already ${word}.`;
      return {
        due: `Plugin '${name}' is set to be ${word}.`,
        done: `Plugin '${name}' was ${word}.`,
        changes: dict({ old: isOn ? "" : name, new: isOn ? name : "" }),
        run: () => server.switchPlugin(name, isOn),
      };
    },
  });
}

export const states: StateModule = { enabled: switched("enabled"), disabled: switched("disabled") };
