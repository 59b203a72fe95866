import type { StateFunction, StateModule } from "../../execution/index.ts";
import { operand } from "../../host/programs/index.ts";
import { dict } from "../../python/index.ts";
import { definePlannedState } from "../common/planned-state.ts";
import { RabbitMq } from "../common/rabbitmq.ts";

function existing(wanted: boolean): StateFunction {
  return definePlannedState({
    doc: wanted
      ? "Makes sure that RabbitMQ has a virtual host."
      : "Removes a virtual host from RabbitMQ, with its queues.",
    params: { name: operand },
    async plan({ name }, context) {
      const server = new RabbitMq(context);
      const [subject, deed] = [`Virtual Host '${name}'`, wanted ? "created" : "removed"];
      if ((await server.vhosts()).includes(name) === wanted)
        return `${subject} ${wanted ? "already exists" : "is not present"}.`;
      return {
        due: `${subject} will be ${deed}.`,
        done: `${subject} was ${deed}.`,
        changes: dict({ old: wanted ? "" : name, new: wanted ? name : "" }),
        run: () => server.control(wanted ? "add_vhost" : "delete_vhost", name),
      };
    },
  });
}

export const states: StateModule = { present: existing(true), absent: existing(false) };
