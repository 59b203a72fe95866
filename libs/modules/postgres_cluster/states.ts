import { resolve } from "node:path";
import { ExecutionError, type StateModule } from "../../execution/index.ts";
import * as pg from "../../host/postgres/index.ts";
import { creation, definePlannedState, removal } from "../common/planned-state.ts";

const present = definePlannedState({
  doc: "Makes sure that a PostgreSQL cluster exists, by Debian's pg_createcluster. It doesn't start it.",
  params: pg.clusterParams,
  async plan(named, context) {
    const key = `${named.version}/${named.name}`;
    const found = (await pg.listClusters(context)).get(key);
    if (!found) return creation("Cluster", key, () => pg.createCluster(context, named));
    const { port = found.port, datadir = found.datadir } = named;
    if (port === found.port && resolve(datadir) === resolve(found.datadir))
      return `Cluster ${key} is already present`;
    throw new ExecutionError(
      `Cluster ${key} has wrong parameters, which this state doesn't change: port ${found.port}, datadir ${found.datadir}.`,
    );
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a Debian PostgreSQL cluster doesn't exist. It stops it, and deletes its data.",
  params: pg.clusterName,
  async plan({ version, name }, context) {
    const key = `${version}/${name}`;
    const exists = (await pg.listClusters(context)).has(key);
    return removal(`Cluster ${key}`, name, exists, () => pg.dropCluster(context, version, name, true));
  },
});

export const states: StateModule = { present, absent };
