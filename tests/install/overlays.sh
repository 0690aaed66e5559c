# Lays overlays on the system's folders, so that the real machine stays as it is. It is sourced in a scratch folder,
# by a script that runs in a mount namespace of its own.

# shellcheck shell=bash
for folder in etc usr var; do
    mkdir -p "upper/$folder" "work/$folder"
    mount -t overlay overlay -o "lowerdir=/$folder,upperdir=upper/$folder,workdir=work/$folder" "/$folder"
done
mount -t tmpfs tmpfs /run
rm -rf /var/lib/tally
