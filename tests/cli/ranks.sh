#!/usr/bin/env bash
# Two ranks on loopback train one model, and a job that loses a rank fails and resumes.
source "$(dirname "$0")/helpers.bash"
shop 300 30 >shop.csv
train=(train shop.csv "${small[@]/#2/1}" --set negatives=9 --set learning_rate=0.01 --epochs 12 --patience 100)

libraries=$(ldd "$cdib") # piped to grep -q, ldd fails whenever grep is done first
if [[ $libraries != *libmpi* ]]; then
  OMPI_COMM_WORLD_SIZE=2 refuses 1 "built without MPI" "${train[@]}"
  PMI_RANK=1 refuses 1 "built without MPI" "${train[@]}"
  PMIX_RANK=0 "$cdib" "${train[@]}"
  echo "Skipped: the command was built without MPI" && exit 77
fi
two=(mpirun -n 2 --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1
  --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo "$cdib")

OMPI_MCA_btl=self OMPI_MCA_ess_singleton_isolated=1 PMI_RANK=0 PMI_SIZE=2 refuses 1 "another MPI" "${train[@]}"

"$cdib" "${train[@]}" --json >alone.json 2>/dev/null
"${two[@]}" "${train[@]}" --json --out whole >together.json 2>together.log
says together.log "Running as 2 ranks"
(($(wc -l <together.json) == 1)) || fail "more than one rank printed"
holds together.json '$alone[0] as $one | .test.cases == $one.test.cases and .train.targets == $one.train.targets
  and .test."ndcg@10" > 0.9 * $one.test."ndcg@10"' --slurpfile alone alone.json
"$cdib" evaluate whole shop.csv --json >one.json 2>/dev/null
"${two[@]}" evaluate whole shop.csv --json >two.json 2>/dev/null
for result in two.json together.json; do
  holds $result '.test."mrr@20" == $one[0].test."mrr@20"' --slurpfile one one.json
done

mkfifo progress.pipe
endless=("${train[@]/#12/100000}")
"${two[@]}" "${endless[@]}" --checkpoint run >/dev/null 2>progress.pipe &
job=$!
exec {progress}<progress.pipe
while read -r -u $progress line && [[ $line != epoch* ]]; do :; done
pkill -KILL --newest --parent $job
cat <&$progress >/dev/null
! wait $job || fail "the job outlived a rank"

# However far it came, that many epochs and one more must match a run that was never killed.
epochs=$("${two[@]}" "${endless[@]}" --checkpoint run --resume --time-limit 1e-9 --json 2>/dev/null | jq .train.epochs)
longer=("${train[@]/#12/$((epochs + 1))}")
"${two[@]}" "${longer[@]}" --checkpoint run --resume --out resumed >/dev/null 2>resumed.log
"${two[@]}" "${longer[@]}" --out straight >/dev/null 2>&1
says resumed.log "Resuming from run"
cmp resumed straight

code=0
"${two[@]}" train missing.csv >/dev/null 2>missing.log || code=$?
((code == 2)) || fail "exit code $code for a missing log"
says missing.log "error: rank"
