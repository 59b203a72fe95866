import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import type { Query } from "../api/request.ts";
import { type Params, setParams, useParams } from "./url.ts";

/** Fields whose values are parameters of the URL. A change leads back to a list's first page. */

const change = (name: string, value: string): void => setParams({ [name]: value, page: "", before: "" });

export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

interface FieldProps {
  readonly name: string;
  readonly label: string;
}

interface TextProps extends FieldProps {
  readonly placeholder?: string;
  readonly hint?: string;
  /** For a number: the least, and whether it may have a fraction. */
  readonly number?: { readonly min: number; readonly step?: "any" };
  readonly isTime?: boolean;
  readonly isWide?: boolean;
  readonly required?: boolean;
  readonly disabled?: boolean;
}

export function TextField({ name, label, hint, number, isTime, isWide, ...rest }: TextProps) {
  const id = useId();
  return (
    <div class={isWide || isTime ? "field wide" : "field"}>
      <label for={id}>{label}</label>
      <input
        id={id}
        type={number ? "number" : isTime ? "datetime-local" : "text"}
        value={useParams()[name] ?? ""}
        onInput={(event) => change(name, event.currentTarget.value)}
        aria-describedby={hint && `${id}-hint`}
        {...{ ...VERBATIM, ...number, ...rest }}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** The choice with the empty value is the default. */
export function SelectField({ name, label, choices }: FieldProps & { choices: Record<string, string> }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        value={useParams()[name] ?? ""}
        onChange={(event) => change(name, event.currentTarget.value)}
      >
        {Object.entries(choices).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

interface CheckProps {
  readonly checked: boolean;
  readonly children: ComponentChildren;
  onChange(checked: boolean): void;
}

export function Check({ checked, onChange, children }: CheckProps) {
  return (
    <label class="check">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      <span>{children}</span>
    </label>
  );
}

export function Filters({ children }: { children: ComponentChildren }) {
  return <search class="fields filters">{children}</search>;
}

const TARGET_TYPES = {
  "": "Compound",
  glob: "Glob",
  pcre: "Regular expression",
  list: "List",
  grain: "Grain",
  grain_pcre: "Grain, by expression",
  pillar: "Pillar",
  pillar_pcre: "Pillar, by expression",
  pillar_exact: "Pillar, exactly",
  ipcidr: "Subnet",
  nodegroup: "Nodegroup",
};

export function TargetFields({ required = false }: { required?: boolean }) {
  return (
    <>
      <TextField name="target" label="Target" placeholder="web* and G@os:Debian" isWide required={required} />
      <SelectField name="type" label="Kind" choices={TARGET_TYPES} />
    </>
  );
}

export function targetIn({ target = "", type = "compound" }: Params) {
  return { target: target.trim(), target_type: type };
}

const HOUR_MS = 3_600_000;
const PERIOD_MS: Record<string, number> = { hour: HOUR_MS, day: 24 * HOUR_MS, week: 168 * HOUR_MS };
export const PERIODS = { hour: "Last hour", day: "Last 24 hours", week: "Last 7 days" };

/** To the minute, so that the request stays the same for a while. */
export function startOf(period: string): string | undefined {
  const ms = PERIOD_MS[period];
  return typeof ms === "number"
    ? new Date(Math.floor((Date.now() - ms) / 60_000) * 60_000).toISOString()
    : undefined;
}

export function PeriodFields() {
  return (
    <>
      <SelectField name="period" label="Time" choices={{ "": "Any time", ...PERIODS, range: "Between…" }} />
      {useParams().period === "range" && (
        <>
          <TextField name="from" label="From (UTC)" isTime />
          <TextField name="to" label="To (UTC)" isTime />
        </>
      )}
    </>
  );
}

export function periodIn({ period = "", from, to }: Params): Query {
  return period === "range" ? { from, to } : { from: startOf(period) };
}
