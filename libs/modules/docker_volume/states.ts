import { ExecutionError, optional, type StateModule } from "../../execution/index.ts";
import * as d from "../../host/docker/index.ts";
import { offByDefault, optionalText } from "../../host/programs/index.ts";
import { dict, fromPlain, isEqual } from "../../python/index.ts";
import { definePlannedState } from "../common/planned-state.ts";

const params = { name: d.objectName, driver: optionalText };
const remove = (docker: d.Docker, name: string) => docker.send("DELETE", d.route`/volumes/${name}`);

const present = definePlannedState({
  doc: "Makes sure that a Docker volume exists. With force=True, one of another driver is replaced, and its data lost.",
  params: { ...params, driver_opts: optional(d.pairs("=")), force: offByDefault },
  async plan({ name, driver, driver_opts, force }, context) {
    const docker = await d.Docker.open(context);
    const found = await d.findVolume(docker, name);
    if (found && (driver ?? found.Driver) === found.Driver) {
      if (!driver_opts || isEqual(fromPlain(driver_opts), fromPlain(found.Options ?? {})))
        return `Volume '${name}' already exists.`;
      throw new ExecutionError(
        `Volume '${name}' has other driver_opts, which Docker can't change. Remove the volume to have it made anew.`,
      );
    }
    if (found && !force)
      throw new ExecutionError(
        `Volume '${name}' has the driver '${found.Driver}'. With force: True it is replaced, and its data lost.`,
      );
    const deed = found ? "replaced" : "created";
    const changes = dict({
      removed: found && true,
      created: dict({ Name: name, Driver: driver ?? "local" }),
    });
    return {
      due: `The volume '${name}' will be ${deed}`,
      done: `The volume '${name}' was ${deed}`,
      changes,
      async run() {
        if (found) await remove(docker, name);
        // Its options may hold a share's password.
        const { Options: _, ...made } = await d.createVolume(docker, name, driver, driver_opts);
        changes.set("created", fromPlain(made));
      },
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a Docker volume doesn't exist.",
  params,
  async plan({ name }, context) {
    const docker = await d.Docker.open(context);
    if (!(await d.findVolume(docker, name))) return `Volume '${name}' already absent`;
    const subject = `The volume '${name}'`;
    return {
      due: `${subject} will be removed`,
      done: `${subject} was removed`,
      changes: dict({ removed: true }),
      run: () => remove(docker, name),
    };
  },
});

export const states: StateModule = { present, absent };
