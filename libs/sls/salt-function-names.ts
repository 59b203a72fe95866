// The names of Salt 3006's execution functions on Linux. A row goes on over the indented lines below it.

/** A module, and its functions. After a colon, the OS families or programs of which Salt needs one to load it. */
export const LOADED_MODULES = `
acl:getfacl delfacl getfacl modfacl version wipefacls
acme:certbot,letsencrypt cert certs expires has info needs_renewal renew_by
aliases get_target has_target list_aliases rm_alias set_target
alternatives auto check_exists check_installed display install remove set show_current show_link
apache:apache2ctl a2disconf a2dismod a2dissite a2enconf a2enmod a2ensite check_conf_enabled check_mod_enabled check_site_enabled
apache:apache2ctl,apachectl config directives fullversion modules server_status servermods signal useradd userdel version vhosts
archive cmd_unzip cmd_zip gunzip gzip is_encrypted list rar tar unrar unzip zip
artifactory get_latest_release get_latest_snapshot get_release get_snapshot
at:at at atc atq atrm jobcheck
baredoc list_modules list_states module_docs state_docs
beacons add delete disable disable_beacon enable enable_beacon list list_available modify reset save
buildout bootstrap buildout run_buildout upgrade_bootstrap
chroot apply call create exist highstate in_chroot sls
cmd exec_code exec_code_all has_exec powershell powershell_all retcode run run_all run_bg run_chroot run_stderr run_stdout script script_retcode shell shell_info shells tty which which_bin
config backup_mode dot_vals gather_bootstrap_script get items manage_mode merge option valid_fileproto
consul acl_clone acl_create acl_delete acl_info acl_list acl_update agent_check_deregister agent_check_fail agent_check_pass agent_check_register agent_check_warn agent_checks agent_join agent_leave agent_maintenance agent_members
 agent_self agent_service_deregister agent_service_maintenance agent_service_register agent_services catalog_datacenters catalog_deregister catalog_node catalog_nodes catalog_register catalog_service catalog_services delete event_fire
 event_list get health_checks health_node health_service health_state list put session_create session_destroy session_info session_list status_leader status_peers
container_resource cache_file copy_to run
cp cache_dest cache_dir cache_file cache_files cache_local_file cache_master envs get_dir get_file get_file_str get_template get_url hash_file is_cached list_master list_master_dirs list_master_symlinks list_minion list_states push push_dir
 recv recv_chunked stat_file
cron:crontab get_entry list_tab ls raw_cron rm rm_env rm_job rm_special set_env set_job set_special write_cron_file write_cron_file_verbose
cryptdev active close crypttab open rm_crypttab set_crypttab
data cas clear dump get has_key items keys load pop update values
debconf:debconf-get-selections get_selections set set_file set_template show
defaults deepcopy get merge update
devinfo filter hwinfo
devmap multipath_flush multipath_list
dig:dig A AAAA CNAME MX NS PTR SPF TXT a aaaa check_ip cname mx ns ptr spf
disk blkid dump format fstype get_fstype_from_path hdparms hpa inodeusage iostat percent resize2fs smart_attributes tune usage wipe
django collectstatic command createsuperuser loaddata migrate syncdb
dnsmasq fullversion get_config set_config version
dnsutil A AAAA MX NS SPF check_ip hosts_append hosts_remove parse_hosts parse_zone serial
docker:docker apply build call commit compare_container compare_container_networks compare_containers compare_networks connect_container_to_network connected copy_from copy_to cp create create_network create_volume dangling depends diff
 disconnect_all_containers_from_network disconnect_container_from_network exists export freeze gen_venv_tar get_client_args highstate history images import info inspect inspect_container inspect_image inspect_network inspect_volume kill
 layers list_containers list_tags load login logout logs networks pause pid port prune ps pull push remove_network remove_volume rename resolve_image_id resolve_tag restart retcode rm rmi run run_all run_container run_stderr run_stdout save
 script script_retcode search signal sls sls_build start state stop tag top unfreeze unpause version volumes wait
drbd overview status
environ get has_value item items setenv setval
event fire fire_master send
extfs attributes blocks dump mkfs tune
file access append apply_template_on_contents basename blockreplace chattr check_file_meta check_hash check_managed check_managed_changes check_perms chgrp chown comment comment_line contains contains_glob contains_regex copy delete_backup
 directory_exists dirname diskusage extract_hash file_exists find get_devmm get_diff get_gid get_group get_hash get_managed get_mode get_selinux_context get_source_sum get_sum get_uid get_user gid_to_group grep group_to_gid is_blkdev
 is_chrdev is_fifo is_hardlink is_link join lchown line link list_backup list_backups list_backups_dir lsattr lstat makedirs makedirs_perms manage_file mkdir mknod mknod_blkdev mknod_chrdev mknod_fifo move normpath open_files pardir patch
 path_exists_glob prepend psed read readdir readlink remove remove_backup rename replace restore_backup restorecon rmdir search sed sed_contains seek_read seek_write set_mode set_selinux_context source_list stats statvfs symlink touch
 truncate uid_to_user uncomment user_to_uid write
firewalld:firewall-cmd add_interface add_masquerade add_port add_port_fwd add_rich_rule add_service add_service_port add_service_protocol add_source allow_icmp block_icmp change_interface default_zone delete_service delete_zone
 get_icmp_types get_interfaces get_masquerade get_rich_rules get_service_ports get_service_protocols get_services get_sources get_zones list_all list_icmp_block list_port_fwd list_ports list_services list_zones make_permanent new_service
 new_zone reload_rules remove_interface remove_masquerade remove_port remove_port_fwd remove_rich_rule remove_service remove_service_port remove_service_protocol remove_source set_default_zone version
freezer compare freeze list restore status
gem install list list_upgrades sources_add sources_list sources_remove uninstall update update_system version
git:git add archive branch checkout clone commit config_get config_get_regex config_get_regexp config_set config_unset current_branch describe diff discard_local_changes fetch init is_worktree list_branches list_tags list_worktrees
 ls_remote merge merge_base merge_tree pull push rebase remote_get remote_refs remote_set remotes reset rev_parse revision rm stash status submodule symbolic_ref tag version worktree_add worktree_prune worktree_rm
google_chat send_message
grains append delkey delval equals fetch filter_by get has_value item items ls remove set setval setvals
group add adduser chgid delete deluser getent info members
hashutil base64_b64decode base64_b64encode base64_decodefile base64_decodestring base64_encodefile base64_encodestring digest digest_file github_signature hmac_compute hmac_signature md5_digest sha256_digest sha512_digest
helm completion create dependency_build dependency_list dependency_update env get_all get_hooks get_manifest get_notes get_values help history install lint list package plugin_install plugin_list plugin_uninstall plugin_update pull repo_add
 repo_index repo_list repo_manage repo_remove repo_update rollback search_hub search_repo show_all show_chart show_readme show_values status template test uninstall upgrade verify version
hg:hg archive clone describe pull revision status update
highstate_doc markdown_basic_jinja_template markdown_default_jinja_template markdown_full_jinja_template process_lowstates processor_markdown read_file render
hosts add_host get_alias get_ip has_pair list_hosts rm_host set_comment set_host
http query update_ca_bundle wait_for_successful_query
incron list_tab ls raw_incron raw_system_incron rm rm_job set_job write_incron_file write_incron_file_verbose
ini get_ini get_option get_section remove_option remove_section set_option
introspect enabled_service_owners running_service_owners service_highstate
iosconfig clean diff_text diff_tree merge_diff merge_text merge_tree tree
ip:Debian apply_network_settings build_bond build_interface build_network_settings build_routes down get_bond get_interface get_network_settings get_routes up
ip:RedHat apply_network_settings build_interface build_network_settings build_routes down get_interface get_network_settings get_routes up
ipset:ipset add check check_set delete delete_set flush list_sets new_set rename_set test version
iptables:iptables append build_rule check check_chain delete delete_chain flush get_policy get_rules get_saved_policy get_saved_rules insert new_chain save set_policy version
jboss7 create_datasource create_simple_binding deploy list_deployments read_datasource read_simple_binding reload remove_datasource status stop_server undeploy update_datasource update_simple_binding
jboss7_cli run_command run_operation
jinja import_json import_yaml load_map
k8s create_namespace create_secret delete_secret get_labels get_namespaces get_secrets label_absent label_folder_absent label_present update_secret
kernelpkg:Debian active cleanup latest_available latest_installed list_installed needs_reboot remove upgrade upgrade_available
kernelpkg:RedHat active cleanup latest_available latest_installed list_installed needs_reboot remove upgrade upgrade_available
key finger finger_master
kmod available check_available is_loaded load lsmod mod_list remove
kubeadm alpha_certs_renew alpha_kubeconfig_user alpha_kubelet_config_download alpha_kubelet_config_enable_dynamic alpha_selfhosting_pivot config_images_list config_images_pull config_migrate config_print_init_defaults
 config_print_join_defaults config_upload_from_file config_upload_from_flags config_view init join join_params reset token_create token_delete token_generate token_list version
locale avail gen_locale get_locale list_avail set_locale
locate locate stats updatedb version
log critical debug error exception info warning
logrotate get set show_conf
lowpkg:Debian bin_pkg_info file_dict file_list info list_pkgs unpurge
lowpkg:RedHat,Suse bin_pkg_info checksum diff file_dict file_list import_gpg_key info info_gpg_key list_gpg_keys list_pkgs modified owner remove_gpg_key verify version_cmp
lvm:lvm fullversion lvcreate lvdisplay lvextend lvremove lvresize pvcreate pvdisplay pvremove pvresize version vgcreate vgdisplay vgextend vgremove
match compound data filter_by glob grain grain_pcre ifelse ipcidr list pcre pillar pillar_pcre search_by
mattermost post_message
mine delete flush get get_docker send update valid
minion kill list restart
modjk bulk_activate bulk_disable bulk_recover bulk_stop dump_config get_running lb_edit list_configured_members recover_all reset_stats version worker_activate worker_disable worker_edit worker_recover worker_status worker_stop workers
monit:monit configtest id monitor reload restart start status stop summary unmonitor validate version
mount active automaster delete_mount_cache filesystems fstab get_device_from_path get_mount_from_path is_fuse_exec is_mounted mount read_mount_cache remount rm_automaster rm_filesystems rm_fstab rm_vfstab set_automaster set_filesystems
 set_fstab set_vfstab swapoff swapon swaps umount vfstab write_mount_cache
msteams post_card
mysql:mysql,mariadb alter_db db_check db_create db_exists db_get db_list db_optimize db_remove db_repair db_tables file_query free_slave get_master_status get_slave_status grant_add grant_exists grant_revoke plugin_add plugin_remove
 plugin_status plugins_list processlist query quote_identifier showglobal showvariables slave_lag status tokenize_grant user_chpass user_create user_exists user_grants user_info user_list user_remove verify_login version
nagios_rpc host_status service_status
network active_tcp arp calc_net connect convert_cidr default_route dig fqdns get_bufsize get_fqdn get_hostname get_route hw_addr hwaddr ifacestartswith in_subnet interface interface_ip interfaces ip_addrs ip_addrs6 ip_in_subnet ip_networks
 ip_networks6 ipaddrs ipaddrs6 iphexval is_loopback is_private mod_bufsize mod_hostname netstat ping reverse_ip routes subnets subnets6 traceroute wol
nexus get_latest_release get_latest_snapshot get_release get_snapshot get_snapshot_version_string
nfs3:showmount add_export del_export list_exports reload_exports
nftables:nft append build_rule check check_chain check_table delete delete_chain delete_table flush get_policy get_rule_handle get_rules get_rules_json get_saved_rules insert list_tables new_chain new_table save set_policy version
nginx:nginx build_info configtest signal status version
npm:npm cache_clean cache_list cache_path install list uninstall
nxos add_config check_password check_role cmd config delete_config find get_roles get_user grains grains_refresh ping remove_user replace save_running_config sendline set_password set_role show show_run show_ver system_info unset_role
nxos check_upgrade_impact upgrade
nxos_api config rpc show
openscap xccdf xccdf_eval
opsgenie post_data
out html_format out_format string_format
pagerduty create_event list_escalation_policies list_incidents list_maintenance_windows list_policies list_schedules list_services list_users list_windows
pagerduty_util create_or_update_resource delete_resource get_escalation_policies get_resource get_schedules get_services get_users resource_absent resource_present
pam read_file
parallels clone delete delete_snapshot exec exists list_snapshots list_vms prlctl prlsrvctl reset restart revert_snapshot snapshot snapshot_id_to_name snapshot_name_to_id start status stop
peeringdb get_fac get_ix get_ixfac get_ixlan get_ixpfx get_net get_netfac get_netixlan get_org get_poc
pillar data ext fetch file_exists filter_by get item items keys ls obfuscate raw
pip freeze install is_installed list list_all_versions list_freeze_parse list_upgrades uninstall upgrade upgrade_available version
pkg:Debian add_repo_key autoremove available_version del_repo del_repo_key expand_repo_def file_dict file_list get_repo get_repo_keys get_selections hold info_installed install latest_version list_downloaded list_pkgs list_repo_pkgs
 list_repos list_upgrades mod_repo normalize_name owner parse_arch purge refresh_db remove services_need_restart set_selections show unhold upgrade upgrade_available version version_cmp
pkg:RedHat add_repo_key available_version clean_metadata del_repo del_repo_key diff download file_dict file_list get_locked_packages get_repo get_repo_keys group_diff group_info group_install group_list groupinstall hold info_installed
 install latest_version list_downloaded list_holds list_installed_patches list_patches list_pkgs list_repo_pkgs list_repos list_updates list_upgrades mod_repo modified normalize_name owner parse_arch purge refresh_db remove
 services_need_restart unhold update upgrade upgrade_available verify version version_cmp
pkg:Suse add_repo_key available_version clean_locks del_repo del_repo_key diff download file_dict file_list get_repo get_repo_keys hold info_available info_installed install latest_version list_downloaded list_holds list_installed_patches
 list_installed_patterns list_locks list_patches list_patterns list_pkgs list_products list_provides list_repo_pkgs list_repos list_updates list_upgrades mod_repo modified normalize_name owner parse_arch purge refresh_db remove
 resolve_capabilities search services_need_restart unhold upgrade upgrade_available verify version version_cmp
pkg_resource add_pkg check_extra_requirements format_pkg_list format_version pack_sources parse_targets sort_pkglist stringify version version_clean version_compare
postfix:postfix delete hold requeue set_main set_master show_main show_master show_queue unhold
postgres:pg_createcluster cluster_create cluster_exists cluster_list cluster_remove
postgres:psql available_extensions create_extension create_metadata datadir_exists datadir_init db_alter db_create db_exists db_list db_remove drop_extension get_available_extension get_installed_extension group_create group_remove
 group_update has_privileges installed_extensions is_available_extension is_installed_extension language_create language_exists language_list language_remove owner_to privileges_grant privileges_list privileges_revoke psql_query role_get
 schema_create schema_exists schema_get schema_list schema_remove tablespace_alter tablespace_create tablespace_exists tablespace_list tablespace_remove user_create user_exists user_list user_remove user_update version
ps boot_time cpu_percent cpu_times disk_io_counters disk_partition_usage disk_partitions disk_usage get_pid_list get_users kill_pid lsof netstat network_io_counters num_cpus pgrep pkill proc_info psaux ss status swap_memory top
 total_physical_memory virtual_memory
publish full_data publish runner
pushover post_message
pyenv default do do_with_python install install_python is_installed list rehash uninstall_python update versions
rabbitmq:rabbitmqctl add_user add_vhost change_password check_password clear_password cluster_status delete_policy delete_upstream delete_user delete_vhost disable_plugin enable_plugin force_reset join_cluster list_available_plugins
 list_enabled_plugins list_permissions list_policies list_queues list_queues_vhost list_upstreams list_user_permissions list_users list_vhosts plugin_is_enabled policy_exists reset set_permissions set_policy set_upstream set_user_tags
 start_app status stop_app upstream_exists user_exists vhost_exists
raid:mdadm add assemble create destroy detail examine list save_config stop
random get_str hash rand_int sample seed shadow_hash shuffle str_encode
random_org generateBlobs generateDecimalFractions generateGaussians generateIntegers generateStrings generateUUIDs getUsage
rbenv default do do_with_ruby install install_ruby is_installed list rehash uninstall_ruby update versions
rest_sample_utils fix_outage get_test_string
restartcheck restartcheck
ret get_fun get_jid get_jids get_minions
rsync:rsync config rsync version
rvm do gemset_copy gemset_create gemset_delete gemset_empty gemset_list gemset_list_all get install install_ruby is_installed list reinstall_ruby rubygems set_default wrapper
s3 delete get head put
s6 available full_restart get_all missing reload restart start status stop term
salt_proxy configure_proxy is_running
salt_version equal get_release_number greater_than less_than
saltcheck parallel_scheck report_highstate_tests run_highstate_tests run_state_tests run_state_tests_ssh run_test state_apply
saltutil clear_cache clear_job_cache cmd cmd_iter find_cached_job find_job is_running kill_all_jobs kill_job list_extmods mmodule pillar_refresh refresh_beacons refresh_grains refresh_matchers refresh_modules refresh_pillar regen_keys
 revoke_auth runner running signal_job sync_all sync_beacons sync_clouds sync_engines sync_executors sync_grains sync_log_handlers sync_matchers sync_modules sync_output sync_outputters sync_pillar sync_proxymodules sync_renderers
 sync_returners sync_sdb sync_serializers sync_states sync_thorium sync_utils term_all_jobs term_job update wheel
schedule add build_schedule_item copy delete disable disable_job enable enable_job is_enabled job_status list modify move postpone_job purge reload run_job save show_next_fire_time skip_job
scsi ls rescan_all
sdb delete get get_or_set_hash set
seed apply mkconfig prep_bootstrap
selinux:semanage fcontext_add_policy fcontext_apply_policy fcontext_delete_policy fcontext_get_policy fcontext_policy_is_applied filetype_id_to_string getconfig getenforce getsebool getsemod install_semod list_sebool list_semod
 port_add_policy port_delete_policy port_get_policy remove_semod selinux_fs_path setenforce setsebool setsebools setsemod
service available disable disabled enable enabled execs firstboot force_reload get_all get_disabled get_enabled get_running get_static mask masked missing offline reload restart show start status stop systemctl_reload unmask
shadow default_hash del_password gen_password info list_users lock_password set_date set_expire set_inactdays set_maxdays set_mindays set_password set_warndays unlock_password
slack call_hook find_room find_user list_rooms list_users post_message
slsutil banner boolstr deserialize dir_exists file_exists findup merge merge_all path_exists renderer serialize update
solrcloud alias_exists alias_get_collections alias_set_collections cluster_status collection_backup collection_backup_all collection_check_options collection_create collection_creation_options collection_exists collection_get_options
 collection_list collection_reload collection_set_options
sqlite3 fetch indexes indices modify sqlite_version tables version
ssh:ssh auth_keys check_key check_key_file check_known_host get_known_host_entries hash_known_hosts host_keys key_is_encrypted recv_known_host_entries rm_auth_key rm_auth_key_from_file rm_known_host set_auth_key set_auth_key_from_file
 set_known_host user_keys
state apply check_request clear_cache clear_request disable enable event get_pauses high highstate id_exists list_disabled low orchestrate pause pkg request resume run_request running show_highstate show_low_sls show_lowstate show_sls
 show_state_usage show_states show_top single sls sls_exists sls_id soft_kill template template_str test top
status all_status cpuinfo cpustats custom diskstats diskusage loadavg master meminfo netdev netstats nproc pid ping_master procs proxy_reconnect time uptime version vmstats w
supervisord add custom options remove reread restart start status status_bool status_raw stop update
svn:svn add checkout commit diff export info remove status switch update
sys argspec doc list_functions list_modules list_renderers list_returner_functions list_returners list_runner_functions list_runners list_state_functions list_state_modules reload_modules renderer_doc returner_argspec returner_doc
 runner_argspec runner_doc state_argspec state_doc state_schema
sysctl assign default_config get persist show
sysfs attr interfaces read target write
syslog_ng config config_test get_config_file modules reload set_binary_path set_config_file set_parameters start stats stop version write_config write_version
system get_computer_desc get_computer_name get_reboot_required_witnessed get_system_date get_system_date_time get_system_time halt has_settable_hwclock init poweroff reboot set_computer_desc set_computer_name set_reboot_required_witnessed
 set_system_date set_system_date_time set_system_time shutdown
temp dir file
test arg arg_clean arg_repr arg_type assertion attr_call collatz conf_test cross_test deprecation_warning echo exception false fib get_opts kwarg missing_func module_report not_loaded opts_pkg outputter ping provider providers
 raise_exception rand_sleep rand_str random_hash retcode sleep stack true try tty version versions versions_information versions_report
timezone get_hwclock get_offset get_zone get_zonecode set_hwclock set_zone zone_compare
udev:udevadm env exportdb info links name path
user add chfullname chgid chgroups chhome chhomephone chloginclass chother chroomnumber chshell chuid chworkphone delete get_loginclass getent info list_groups list_users primary_group rename
vault clear_token_cache delete_secret destroy_secret list_secrets read_secret write_raw write_secret
vbox_guest additions_install additions_mount additions_remove additions_umount additions_version grant_access_to_shared_folders_to list_shared_folders_users
virtualenv create get_distribution_path get_resource_content get_resource_path get_site_packages virtualenv_ver
webutil:htpasswd useradd userdel verify
xml get_attribute get_value set_attribute set_value
zfs:zfs bookmark clone create destroy diff exists get hold holds inherit list list_mount mount promote release rename rollback set snapshot unmount
zpool:zpool add attach clear create create_file_vdev destroy detach exists export get healthy history import iostat labelclear list offline online reguid reopen replace scrub set split status upgrade`;

/** Whether Salt loads these depends on Python's libraries, or on more than a program. */
export const UNCERTAIN_MODULES = `
ansible apcups apf aptly augeas aws_sqs azurearm_compute azurearm_dns azurearm_network azurearm_resource bamboohr bcache bgp bigip bluetooth boto3_elasticache boto3_elasticsearch boto3_route53 boto3_sns boto_apigateway boto_asg boto_cfn
 boto_cloudfront boto_cloudtrail boto_cloudwatch boto_cloudwatch_event boto_cognitoidentity boto_datapipeline boto_dynamodb boto_ec2 boto_efs boto_elasticache boto_elasticsearch_domain boto_elb boto_elbv2 boto_iam boto_iot boto_kinesis
 boto_kms boto_lambda boto_rds boto_route53 boto_s3 boto_s3_bucket boto_secgroup boto_sns boto_sqs boto_ssm boto_vpc bower bridge btrfs cabal capirca cassandra_cql cassandra_mod celery ceph chef ciscoconfparse cloud composer cpan csf
 daemontools datadog ddns dockercompose drac dracr eix elasticsearch eselect etcd ethtool gcp genesis gentoolkit github glanceng glassfish glusterfs gnome gpg grafana4 grub guestfs hadoop haproxy heat hue icinga2 idem ifttt ilo influxdb
 influxdb08 infoblox inspector ipmi iwtools jenkins jira junos kapacitor kerberos keyboard keystone keystoneng keystore kubernetes layman ldap ldap3 libcloud_compute libcloud_dns libcloud_loadbalancer libcloud_storage linux_service logadm
 lvs lxc lxd makeconf mandrill mdata memcached mongodb moosefs mssql munin nacl nagios namecheap_domains namecheap_domains_dns namecheap_domains_ns namecheap_ssl namecheap_users napalm napalm_formula napalm_yang net netacl netaddress netbox
 netscaler neutron neutronng nix nova nspawn ntp omapi openstack_config openstack_mng openvswitch oracle osquery partition pcs pdbedit pecl pf pkgbuild pkgutil portage_config poudriere powerpath probes proxy puppet purefa purefb pushbullet
 pyeapi qemu_img qemu_nbd quota rallydev rbac rebootmgr redis restconf riak route runit saltcloud scp sensehat sensors serverdensity_device servicenow smbios smtp snapper snmp solr splunk splunk_search statuspage support swarm swift
 sysbench sysrc system_profiler telegram telemetry testinfra textfsm tls tomcat trafficserver transactional_update travisci tuned twilio uptime users uwsgi vagrant varnish vboxmanage victorops virt vmctl vsphere wordpress x509 xfs xmpp yaml
 zabbix zenoss zk_concurrency znc zoneadm zonecfg zookeeper`;
