#!/bin/bash
# Runs its arguments beside a one-node Slurm that keeps its files in the current folder.
# Start it as root under `unshare --net --uts --mount`: nothing outside can see or reach it.
set -euo pipefail
mkdir -p state spool munge etc
cat >etc/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$PWD/munge/sock
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/controller.pid
SlurmdPidFile=$PWD/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=3600
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF
# The executor plugin drops SLURM_CONF, so the file has to be in its usual place.
mount --bind etc /etc/slurm
# Slurm's address look-up fails on a host that has only a loopback device.
hostname localhost
ip link set lo up
ip link add va type veth peer name vb
ip addr add 192.0.2.1/24 dev va
ip link set va up

trap 'kill $(jobs -p); wait' EXIT
mungekey --create --keyfile "$PWD/munge/key"
munged --foreground --force --key-file "$PWD/munge/key" --socket "$PWD/munge/sock" \
    --pid-file "$PWD/munge/pid" --seed-file "$PWD/munge/seed" &>munge.log &
sleep 1
slurmctld -D -c &>controller.log &
slurmd -D -N localhost &>node.log &
sleep 3
"$@"
