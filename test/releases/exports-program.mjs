// Prints what the named modules export, and each class's members, with the kind of each.
const names = [];
for (const module of process.argv.slice(2)) {
  for (const [name, value] of Object.entries(await import(module))) {
    names.push(`${module} ${name} ${typeof value}`);
    for (const [member, held] of Object.entries(Object.getOwnPropertyDescriptors(value.prototype ?? {})))
      names.push(`${module} ${name}.${member} ${typeof held.value}`);
  }
}
console.log(JSON.stringify(names));
