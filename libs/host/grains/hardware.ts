import { existsSync } from "node:fs";
import { cpus, release, totalmem } from "node:os";
import { labelledLines, listSystemFolder, readSystemFile } from "../system/index.ts";

const DMI_FILES = {
  biosversion: "bios_version",
  biosvendor: "bios_vendor",
  biosreleasedate: "bios_date",
  boardname: "board_name",
  manufacturer: "sys_vendor",
  productname: "product_name",
  serialnumber: "product_serial",
  uuid: "product_uuid",
};

/** Salt's `virtual` grain, by what the firmware says of its maker and product. */
const HYPERVISORS: [RegExp, string][] = [
  [/VMware/i, "VMware"],
  [/VirtualBox|innotek/i, "VirtualBox"],
  [/Xen/, "xen"],
  [/Microsoft.*Virtual/, "HyperV"],
  [/Parallels/, "Parallels"],
  [/Google Compute/, "gce"],
  [/Amazon EC2(?!.*metal)/, "Nitro"],
  [/BHYVE/i, "bhyve"],
  [/KVM|QEMU|Bochs|OpenStack|oVirt|RHEV|DigitalOcean|vServer/, "kvm"],
];

export function hardwareGrains() {
  const cpuLines = labelledLines(readSystemFile("/proc/cpuinfo"));
  const cpu = new Map(cpuLines);
  const cpuFlags = (cpu.get("flags") ?? cpu.get("Features"))?.split(" ") ?? [];
  const swapKib = new Map(labelledLines(readSystemFile("/proc/meminfo"))).get("SwapTotal") ?? "0";
  const firmware = Object.fromEntries(
    Object.entries(DMI_FILES).map(([grain, file]) => [
      grain,
      readSystemFile(`/sys/class/dmi/id/${file}`) || undefined,
    ]),
  );
  const gpus = graphicsCards();
  const drives = listSystemFolder("/sys/block").filter((name) => !/^(loop|z?ram)\d/.test(name));
  const drivesWith = (rotational: string) =>
    drives.filter((name) => readSystemFile(`/sys/block/${name}/queue/rotational`) === rotational);
  return {
    num_cpus: cpuLines.filter(([name]) => name === "processor").length || cpus().length,
    cpu_model: cpu.get("model name") ?? cpu.get("Processor") ?? "Unknown",
    cpu_flags: cpuFlags,
    mem_total: Math.floor(totalmem() / 2 ** 20),
    swap_total: Math.floor(Number.parseInt(swapKib, 10) / 1024),
    disks: drivesWith("1"),
    ssds: drivesWith("0"),
    efi: existsSync("/sys/firmware/efi"),
    "efi-secure-boot": hasSecureBoot(),
    num_gpus: gpus.length,
    gpus,
    ...firmware,
    ...virtualization(`${firmware.manufacturer} ${firmware.productname}`, cpuFlags),
  };
}

const GPU_VENDORS = new Map([
  ["10de", "nvidia"],
  ["1002", "amd"],
  ["8086", "intel"],
  ["1013", "cirrus logic"],
  ["15ad", "vmware"],
  ["102b", "matrox"],
  ["1a03", "aspeed"],
]);

function graphicsCards(): { vendor: string; model: string }[] {
  const read = (device: string, name: string) =>
    readSystemFile(`/sys/bus/pci/devices/${device}/${name}`).slice(2);
  const cards = listSystemFolder("/sys/bus/pci/devices").filter((device) =>
    /^03(00|02|80)/.test(read(device, "class")),
  );
  return cards.map((device) => {
    const [vendor, model] = [read(device, "vendor"), read(device, "device")];
    const names = readSystemFile("/usr/share/misc/pci.ids") || readSystemFile("/usr/share/hwdata/pci.ids");
    const named = new RegExp(`^${vendor} .*\\n(?:[\\t#].*\\n)*?\\t${model} +(.*)`, "m").exec(names)?.[1];
    // A slice would keep the whole list in memory.
    return {
      vendor: GPU_VENDORS.get(vendor) ?? "unknown",
      model: Buffer.from(named ?? `Device ${model}`).toString(),
    };
  });
}

function hasSecureBoot(): boolean {
  const folder = "/sys/firmware/efi/efivars";
  const variable = listSystemFolder(folder).find((name) => name.startsWith("SecureBoot-"));
  return variable !== undefined && readSystemFile(`${folder}/${variable}`).endsWith("\x01");
}

function virtualization(product: string, cpuFlags: string[]): { virtual: string; virtual_subtype?: string } {
  const declared = readSystemFile("/run/systemd/container");
  if (declared.startsWith("lxc")) return { virtual: "container", virtual_subtype: "LXC" };
  if (existsSync("/.dockerenv")) return { virtual: "container", virtual_subtype: "Docker" };
  if (existsSync("/run/.containerenv")) return { virtual: "container", virtual_subtype: "Podman" };
  if (/microsoft/i.test(release())) return { virtual: "wsl" };
  if (declared) return { virtual: "container", virtual_subtype: declared };
  const named = HYPERVISORS.find(([pattern]) => pattern.test(product))?.[1];
  if (named) return { virtual: named };
  if (readSystemFile("/sys/hypervisor/type") === "xen") return { virtual: "xen" };
  const clocks = readSystemFile("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  if (clocks.includes("kvm-clock")) return { virtual: "kvm" };
  return { virtual: cpuFlags.includes("hypervisor") ? "virtual" : "physical" };
}
