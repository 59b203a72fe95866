/** A script that empties rpm's database, and makes two repositories: `/var/rpms`, and `/var/first` with only alpha 1.2. */
export const RPM_REPOSITORIES = String.raw`
  rm -rf /var/lib/rpm /root/.rpmdb; mkdir -p /var/rpms /var/first
  echo '%_dbpath /var/lib/rpm' > /root/.rpmmacros; rpm --initdb
  package() {
    printf "Name: $1\nVersion: $2\nRelease: 1\nSummary: a test\nLicense: MIT\nBuildArch: noarch\n$3%%description\nx\n%%files\n" > p.spec
    rpmbuild --quiet -bb --define '_rpmdir /var/rpms' p.spec
  }
  for version in 1.0 1.2 2.0; do package alpha $version; done
  package postie 1.0 'Epoch: 2\nProvides: mailer\n'
  cp /var/rpms/noarch/alpha-1.2-1.noarch.rpm /var/first
  createrepo_c -q /var/rpms; createrepo_c -q /var/first`;
