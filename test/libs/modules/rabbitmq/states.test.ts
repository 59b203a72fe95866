import { expect, test } from "vitest";
import { useStandIns } from "../../../support/stand-ins.ts";

/** It keeps users and virtual hosts as files, and prints tables as RabbitMQ 3.10 does. */
const RABBITMQCTL = String.raw`
echo "$@" >> argv
[ -e down ] && { echo "Error: unable to perform an operation on node 'rabbit@host'." >&2; exit 69; }
mkdir -p users vhosts
command=$2; shift 2
while [ "$1" != -- ]; do option=$1; shift; done; shift
table() { printf '['; for file in "$@"; do [ -f "$file" ] && cat "$file"; done | paste -sd,; echo ']'; }
tag() { user=$1; shift; echo "{\"user\":\"$user\",\"tags\":[$(for tag in "$@"; do echo "\"$tag\""; done | paste -sd,)]}" > users/$user/row; }
case $command in
  list_users) table users/*/row ;;
  list_vhosts) table vhosts/* ;;
  list_user_permissions) table users/$1/in-* ;;
  add_user) mkdir users/$1; cat > users/$1/password; tag $1 ;;
  change_password) cat > users/$1/password ;;
  clear_password) rm users/$1/password ;;
  authenticate_user) cmp -s - users/$1/password || exit 65 ;;
  set_user_tags) tag "$@" ;;
  set_permissions) vhost=$(echo $option | cut -d= -f2)
    echo "{\"vhost\":\"$vhost\",\"configure\":\"$2\",\"write\":\"$3\",\"read\":\"$4\"}" > users/$1/in-$vhost ;;
  delete_user) rm -r users/$1 ;;
  add_vhost) echo "{\"name\":\"$1\"}" > vhosts/$1 ;;
  delete_vhost) rm vhosts/$1 ;;
esac`;
const PLUGINS =
  "mkdir -p plugins; case $2 in list) ls plugins ;; enable) touch plugins/$3 ;; disable) rm plugins/$3 ;; esac";

const machine = useStandIns({}, { rabbitmqctl: RABBITMQCTL, "rabbitmq-plugins": PLUGINS });

test("a user is made, repaired and removed, and its password is on no command line", async () => {
  const ann = { name: "ann", password: "s3cret", tags: "b a", perms: [{ shop: ["^a", "", ".*"] }] };
  const granted = { configure: "^a", write: "", read: ".*" };
  expect((await machine.converge("rabbitmq_user.present", ann)).changes).toEqual({
    user: { old: "", new: "ann" },
    tags: { old: [], new: ["b", "a"] },
    perms: { old: {}, new: { shop: granted } },
  });
  await machine.call("rabbitmq.change_password", ["ann", "other"]);
  await machine.call("rabbitmq.set_permissions", ["shop", "ann"]);
  expect((await machine.converge("rabbitmq_user.present", { ...ann, tags: ["a", "b"] })).changes).toEqual({
    password: { old: "", new: "Set password." },
    perms: { old: { shop: { configure: ".*", write: ".*", read: ".*" } }, new: { shop: granted } },
  });
  expect(await machine.shell("cat argv")).not.toContain("s3cret");
  await machine.converge("rabbitmq_user.absent", { name: "ann" });
  await machine.converge("rabbitmq_user.present", { name: "bob" });
  expect(await machine.shell("ls users/*")).toBe("row\n");
});

test("virtual hosts and plugins come and go", async () => {
  for (const state of ["vhost.present", "vhost.absent", "plugin.enabled", "plugin.disabled"])
    await machine.converge(`rabbitmq_${state}`, { name: "thing" });
});

test("a server that is down is awaited in test mode, and fails a run", async () => {
  await machine.shell("touch down");
  expect((await machine.state("rabbitmq_vhost.present", { name: "shop" }, true)).result).toBeNull();
  expect(await machine.state("rabbitmq_vhost.present", { name: "shop" })).toMatchObject({
    result: false,
    comment: expect.stringContaining("Start rabbitmq-server"),
  });
});
