import { useEffect, useId, useState } from "preact/hooks";
import type * as v from "valibot";
import type { functionListSchema } from "../../../libs/replies/index.ts";
import { VERBATIM } from "../ui/fields.tsx";
import { setParams, useParams } from "../ui/url.ts";

export type FunctionHelp = v.InferOutput<typeof functionListSchema>["functions"][number];

const MAX_OFFERED = 60;

/** Offers the functions whose names hold what was typed. Any other name is taken too, since a site has its own. */
export function FunctionField({ functions }: { functions: readonly FunctionHelp[] }) {
  const id = useId();
  const { fun = "" } = useParams();
  const [isOpen, setOpen] = useState(false);
  const [active, setActive] = useState(-1);
  const typed = fun.trim();
  const matches = functions
    .filter(({ name }) => name.includes(typed))
    .sort((a, b) => Number(b.name.startsWith(typed)) - Number(a.name.startsWith(typed)));
  const isComplete = matches.length === 1 && matches[0]?.name === typed;
  const offered = isOpen && !isComplete ? matches.slice(0, MAX_OFFERED) : [];

  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [id, active]);

  function enter(name: string, offers: boolean): void {
    setParams({ fun: name });
    setOpen(offers);
    setActive(-1);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const chosen = offered[active];
    const last = offered.length - 1;
    if (event.key === "ArrowDown" && !isOpen) setOpen(true);
    else if (event.key === "ArrowDown") setActive(active >= last ? 0 : active + 1);
    else if (event.key === "ArrowUp") setActive(active <= 0 ? last : active - 1);
    else if (event.key === "Escape") enter(fun, false);
    else if (event.key === "Enter" && chosen) enter(chosen.name, false);
    else return;
    event.preventDefault();
  }

  return (
    <div class="field wide combobox">
      <label for={id}>Function</label>
      <input
        id={id}
        type="text"
        role="combobox"
        required
        placeholder="state.apply"
        value={fun}
        aria-autocomplete="list"
        aria-controls={`${id}-list`}
        aria-expanded={offered.length > 0}
        aria-activedescendant={offered[active] && `${id}-${active}`}
        onInput={(event) => enter(event.currentTarget.value, true)}
        onClick={() => setOpen(true)}
        onBlur={() => setOpen(false)}
        onKeyDown={onKeyDown}
        {...VERBATIM}
      />
      <div
        id={`${id}-list`}
        role="listbox"
        aria-label="Matching functions"
        tabIndex={-1}
        onMouseDown={(event) => event.preventDefault()}
        hidden={offered.length === 0}
      >
        {offered.map(({ name, doc }, at) => (
          // biome-ignore lint/a11y/useFocusableInteractive: the field keeps the focus, and names its active option
          <div
            key={name}
            id={`${id}-${at}`}
            role="option"
            aria-selected={at === active}
            onMouseDown={() => enter(name, false)}
          >
            <code>{name}</code> <span class="quiet">{doc}</span>
          </div>
        ))}
      </div>
    </div>
  );
}
