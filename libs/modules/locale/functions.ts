import { action, type ExecutionModule, query } from "../../execution/index.ts";
import {
  availableLocales,
  generateLocale,
  isAvailable,
  localeName,
  setSystemLocale,
  systemLocale,
} from "./locales.ts";

const params = { locale: localeName };

export const functions: ExecutionModule = {
  list_avail: query("Lists the locales that the host has.", {}, (_, context) => availableLocales(context)),
  avail: query("Tells whether the host has a locale.", params, ({ locale }, context) =>
    isAvailable(locale, context),
  ),
  get_locale: query("Gives the system's LANG.", {}, (_, context) => systemLocale(context)),
  set_locale: action(
    "Sets the system's LANG, and generates that locale if it is missing.",
    params,
    async ({ locale }, context) => {
      await setSystemLocale(locale, context);
      return true;
    },
  ),
  gen_locale: action(
    "Generates a locale, and lists it in /etc/locale.gen on hosts with locale-gen.",
    params,
    async ({ locale }, context) => {
      await generateLocale(locale, context);
      return true;
    },
  ),
};
