import { defineState, type StateModule } from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { dict } from "../../python/index.ts";
import { generateLocale, isAvailable, localeName, setSystemLocale, systemLocale } from "./locales.ts";

const system = defineState({
  doc: "Sets the system's LANG, and generates that locale if it is missing.",
  params: { name: localeName },
  strict: true,
  async apply({ name }, context) {
    if ((await systemLocale(context)) === name.split(" ")[0] && (await isAvailable(name, context)))
      return unchanged(`System locale ${name} already set`);
    if (context.test) return { result: null, comment: `System locale ${name} needs to be set` };
    await setSystemLocale(name, context);
    return changed(context, `Set system locale ${name}`, dict({ locale: name }));
  },
});

const present = defineState({
  doc: "Generates a locale that the host lacks.",
  params: { name: localeName },
  strict: true,
  async apply({ name }, context) {
    if (await isAvailable(name, context)) return unchanged(`Locale ${name} is already present`);
    if (context.test) return { result: null, comment: `Locale ${name} needs to be generated` };
    await generateLocale(name, context);
    return changed(context, `Generated locale ${name}`, dict({ locale: name }));
  },
});

export const states: StateModule = { system, present };
