import { expect, test } from "vitest";
import { useThrowawayRoot } from "../../support/throwaway-root.ts";

/** Stand-ins, after certbot's guide and exportfs(8). */
const SET_UP = String.raw`
  rm -rf /etc/letsencrypt /etc/exports /var/lib/nfs; mkdir /var/lib/nfs
  cat > /usr/sbin/certbot <<'END'
#!/bin/sh
echo "$@" > /root/certbot-call
for word; do
  case $word in
    --cert-name=*) live=/etc/letsencrypt/live/$(echo $word | cut -d= -f2);;
    --domains=*) names=$names,DNS:$(echo $word | cut -d= -f2);;
  esac
done
case $names in *refused*) echo "Some challenges have failed." >&2; exit 1;; *silent*) exit 0;; esac
mkdir -p $live; cd $live; ln -sf key1.pem privkey.pem
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 90 -subj /CN=x -keyout key1.pem -out cert.pem \
  -addext subjectAltName=$(echo $names | cut -c2-)
END
  cat > /usr/sbin/exportfs <<'END'
#!/bin/sh
if grep -q nonsense /etc/exports; then echo 'exportfs: unknown keyword "nonsense"' >&2; exit 1; fi
echo "exportfs: Neither 'subtree_check' or 'no_subtree_check' specified" >&2
cp /etc/exports /var/lib/nfs/etab
END
  chmod +x /usr/sbin/certbot /usr/sbin/exportfs`;

const minion = useThrowawayRoot({ tools: ["openssl"], setUp: SET_UP });

test("a certificate is obtained, widened and renewed, and its key's access repaired", async () => {
  const wanted = { name: "a.test", email: "me@a.test", webroot: "/srv/my www", renew: 14, group: "nogroup" };
  const access = () => minion.shell("stat -Lc '%a %G' /etc/letsencrypt/live/a.test/privkey.pem");
  expect((await minion.converge("acme.cert", wanted)).changes).toMatchObject({
    new: { subject_alt_names: ["a.test"] },
  });
  expect(await minion.shell("cat /root/certbot-call")).toBe(
    "certonly --non-interactive --agree-tos --cert-name=a.test --domains=a.test --authenticator=webroot --webroot-path=/srv/my www --email=me@a.test\n",
  );
  await minion.shell("chmod 644 /etc/letsencrypt/live/a.test/privkey.pem");
  expect((await minion.converge("acme.cert", wanted)).changes).toEqual({ mode: "0640" });
  expect(await access()).toBe("640 nogroup\n");
  await minion.converge("acme.cert", { ...wanted, aliases: ["b.test"] });
  expect((await minion.state("acme.cert", { ...wanted, renew: 91 })).comment).toBe(
    "Certificate a.test renewed",
  );
  expect(await minion.call("acme.certs")).toEqual(["a.test"]);
  expect(await minion.call("acme.needs_renewal", ["a.test", 30])).toBe(false);
  expect(
    await minion.run([
      ["acme.cert", { name: "refused.test" }],
      ["acme.cert", { name: "silent.test" }],
    ]),
  ).toMatchObject([
    { result: false, comment: "Some challenges have failed." },
    { result: false, comment: expect.stringContaining("no new certificate") },
  ]);
});

test("an export's lines alone are edited, and a refused edit is undone", async () => {
  const others = '# Ours \\\n"/srv/a b" -ro  one \\\n  two(sync) # old\n';
  await minion.shell(`cat > /etc/exports <<'END'\n${others}/srv/data/ old(ro)\n/srv/data more\nEND`);
  const spaced = [
    { hosts: "one", options: ["ro"] },
    { hosts: "two", options: ["ro", "sync"] },
  ];
  expect((await minion.state("nfs_export.present", { name: "/srv/a b", clients: spaced })).changes).toEqual(
    {},
  );

  const wanted = { name: "/srv/data", hosts: "10.0.2.0/24", options: ["rw", "sync"] };
  await minion.converge("nfs_export.present", wanted);
  await minion.shell(": > /var/lib/nfs/etab");
  expect((await minion.converge("nfs_export.present", wanted)).comment).toContain("served again");
  expect((await minion.state("nfs_export.present", { ...wanted, options: ["nonsense"] })).comment).toContain(
    "unknown keyword",
  );
  expect((await minion.state("nfs_export.present", { ...wanted, hosts: "a *" })).result).toBe(false);
  expect(await minion.shell("cat /etc/exports")).toBe(`${others}/srv/data 10.0.2.0/24(rw,sync)\n`);
  await minion.converge("nfs_export.present", { name: "/srv/c d", hosts: "*" });
  await minion.converge("nfs_export.absent", { name: "/srv/data" });
  expect(await minion.shell("cat /etc/exports")).toBe(`${others}/srv/c\\040d *\n`);
});
