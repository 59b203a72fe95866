import { existsSync } from "node:fs";
import {
  flag,
  INVALID,
  InvalidArgumentsError,
  listOf,
  mapping,
  number,
  optional,
  parameter,
  text,
  withDefault,
} from "../execution/index.ts";
import {
  compilePythonRegex,
  type Dict,
  dict,
  float,
  isDict,
  pythonStr,
  type Value,
} from "../python/index.ts";
import { optionsOf, type Reading, type Sensor, settingsOf } from "./sensor.ts";

const percentage = parameter("a percentage, such as 90%", (value) =>
  number.convert(typeof value === "string" ? value.replace(/ ?%$/, "") : value),
);

const bounds = parameter("a list of a low and a high number", (value) => {
  const [low, high, ...more] = ((list) => (list === INVALID ? [] : list))(listOf(number).convert(value));
  return low === undefined || high === undefined || more.length > 0 ? INVALID : { low, high };
});

const changeKeys = { onchangeonly: withDefault(flag, false), emitatstartup: withDefault(flag, true) };

function figureIn(answer: Value, key: string): number {
  const figure = isDict(answer) ? number.convert(answer.get(key) ?? null) : INVALID;
  if (figure === INVALID) throw new Error(`The host gave no figure for ${key}.`);
  return figure;
}

export function diskusage(given: Dict): Sensor {
  if (given.size === 0)
    throw new InvalidArgumentsError("it needs a mount point and a percentage, such as /: 90%");
  const limits = Array.from(given, ([mount, limit]) => ({
    pattern: compilePythonRegex(`^(?:${pythonStr(mount)})$`),
    ...settingsOf({ limit: percentage }, dict({ limit })),
  }));
  return {
    async look({ call }) {
      const active = await call("mount.active");
      const readings: Reading[] = [];
      for (const mount of isDict(active) ? Array.from(active.keys(), pythonStr) : []) {
        const least = Math.min(...limits.flatMap(({ pattern, limit }) => (pattern.test(mount) ? limit : [])));
        // A pattern may match a mount that can't be measured, which must not silence the others.
        const usage = Number.isFinite(least) && (await call("ps.disk_usage", mount).catch(() => undefined));
        if (usage && figureIn(usage, "percent") >= least)
          readings.push({ data: dict({ diskusage: float(figureIn(usage, "percent")), mount }) });
      }
      return readings;
    },
  };
}

export function memusage(given: Dict): Sensor {
  const { percent } = settingsOf({ percent: percentage }, given);
  return {
    async look({ call }) {
      const used = figureIn(await call("ps.virtual_memory"), "percent");
      return used >= percent ? [{ data: dict({ memusage: float(used) }) }] : [];
    },
  };
}

export function load(given: Dict): Sensor {
  const { averages, onchangeonly, emitatstartup } = settingsOf({ averages: mapping, ...changeKeys }, given);
  const limits = settingsOf(
    { "1m": optional(bounds), "5m": optional(bounds), "15m": optional(bounds) },
    averages,
  );
  if (averages.size === 0) throw new InvalidArgumentsError("'averages' needs 1m, 5m or 15m");
  let before: number[] | undefined;
  return {
    async look({ call }) {
      const answer = await call("status.loadavg");
      const data: Dict = new Map();
      // -1 is below the bounds, and 1 above.
      const sides = Object.entries(limits).map(([span, limit]) => {
        const average = figureIn(answer, span.replace("m", "-min"));
        data.set(span, float(average));
        return limit ? Number(average > limit.high) - Number(average < limit.low) : 0;
      });
      const known = onchangeonly ? (before ?? (emitatstartup ? [] : sides)) : [];
      before = sides;
      return sides.some((side, at) => side !== 0 && side !== known[at]) ? [{ data }] : [];
    },
  };
}

export function service(given: Dict): Sensor {
  const keys = { ...changeKeys, delay: withDefault(number, 0), uncleanshutdown: optional(text) };
  const watched = Array.from(settingsOf({ services: mapping }, given).services, ([name, options]) => ({
    name: pythonStr(name),
    ...settingsOf(keys, optionsOf(options)),
  }));
  /** `reportAt` is set while a change waits for its delay. */
  const last = new Map<string, { running: boolean; reportAt: number | undefined }>();
  return {
    async look({ call, now }) {
      const statuses = [];
      // All are asked first, so that a failure loses no change.
      for (const { name } of watched) statuses.push(await call("service.status", name));
      const readings: Reading[] = [];
      for (const [at, { name, onchangeonly, emitatstartup, delay, uncleanshutdown }] of watched.entries()) {
        const running = statuses[at] === true;
        const known = last.get(name);
        const isNews = known ? known.running !== running : emitatstartup;
        const reportAt = isNews ? now() + delay * 1000 : known?.reportAt;
        const isDue = reportAt !== undefined && reportAt <= now();
        last.set(name, { running, reportAt: isDue ? undefined : reportAt });
        if (onchangeonly && !isDue) continue;
        const isUnclean = running || uncleanshutdown === undefined ? undefined : existsSync(uncleanshutdown);
        const status = dict({ running, uncleanshutdown: isUnclean });
        readings.push({ tag: name, data: dict().set(name, status).set("service_name", name) });
      }
      return readings;
    },
  };
}
