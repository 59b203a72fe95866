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
    ...firmware,
    ...virtualization(`${firmware.manufacturer} ${firmware.productname}`, cpuFlags),
  };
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
