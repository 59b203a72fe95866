import { type StateModule, text } from "../../execution/index.ts";
import * as my from "../../host/mysql/index.ts";
import { definePlannedState, removal } from "../common/planned-state.ts";

const params = { name: text, host: my.hostParam, ...my.connectionParams };

const present = definePlannedState({
  doc: "Makes sure that a MySQL account exists, with the given password or way to log in.",
  ...my.argumentRules,
  params: { ...params, ...my.credentialParams },
  async plan(named, context) {
    const { name, host } = named;
    my.assertCredentials(named);
    const mysql = new my.Mysql(context, named);
    const account = { user: name, host };
    const row = await my.findAccount(mysql, account);
    if (row && (await my.hasCredentials(mysql, account, row, named)))
      return `User ${name}@${host} is already present`;
    const deed = named.password || named.password_hash ? "changed" : "cleared";
    return {
      due: row
        ? `Password for user ${name}@${host} is set to be ${deed}`
        : `User ${name}@${host} is set to be added`,
      done: row
        ? `Password for user ${name}@${host} has been ${deed}`
        : `The user ${name}@${host} has been added`,
      changes: new Map([[name, row ? "Updated" : "Present"]]),
      // The account may be the one that connects, or one that can't log in from here.
      unconfirmable: row !== undefined || named.auth_plugin !== my.NATIVE_PLUGIN,
      run: () => my.writeAccount(mysql, row ? "ALTER" : "CREATE", account, named),
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a MySQL account doesn't exist.",
  ...my.argumentRules,
  params,
  async plan(named, context) {
    const { name, host } = named;
    const mysql = new my.Mysql(context, named);
    const account = { user: name, host };
    const exists = (await my.findAccount(mysql, account)) !== undefined;
    return removal(`User ${name}@${host}`, name, exists, () => my.dropAccount(mysql, account));
  },
});

export const states: StateModule = { present, absent };
