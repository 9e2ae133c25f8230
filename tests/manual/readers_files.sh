# Makes the files that the manual's commands take the reader to have, in the working folder.

weir run sample-source --pcap --out before
cp -r before after
for name in host0 node0 run a; do cp before/pcap/host0.pcap $name.pcap; done
for name in host1 node1 b; do cp before/pcap/host1.pcap $name.pcap; done
editcap -F pcapng run.pcap - | gzip >run.pcapng.gz

weir exec -- weir record -o a.jsonl -- ib_send_lat -n 10 ::: weir record -o b.jsonl -- ib_send_lat -n 10 host0
cp a.jsonl server.jsonl
cp b.jsonl client.jsonl

cat >run.jsonl <<'EOF'
{"weir_trace": 1}
{"t": "0ms", "src": 0, "dst": 1, "bytes": 4096}
{"t": "2ms", "src": 1, "dst": 0, "bytes": 4096}
EOF

echo 'traffic = [{pattern = "uniform", size = "1KiB"}]' | tee mine.toml >large.toml

mkdir my-modules
weir examples strict-arbiter >my-modules/arbiter.sv

mkdir mix
printf '%s\n' 'TOPOLOGY_FILE mix/topology.txt' 'FLOW_FILE mix/flow.txt' 'CC_MODE 1' >mix/config.txt
printf '%s\n' '3 1 2' 2 '0 2 100Gbps 1us 0' '1 2 100Gbps 1us 0' >mix/topology.txt
printf '%s\n' 1 '0 1 3 100 4000 2' >mix/flow.txt

printf '%s\n' 'Nodes 3' 'Connections 2' '1->0 start 0 size 4000' '2->0 start 0 size 4000' >incast.cm

printf '%s\n' 'Switch 8 "leaf"' '[1] "one"[1]' '[2] "two"[1]' '' 'Ca 1 "one"' '' 'Ca 1 "two"' >cluster.ibnetdiscover
