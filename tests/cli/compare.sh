#!/usr/bin/env bash
# cdib compare: its files, signals, several processes at once, and the paper's recipes.
source "$(dirname "$0")/helpers.bash"
shop 60 14 >'=a_b%<i>.csv'
shop 50 12 >other.csv
both=(compare '=a_b%<i>.csv' other.csv --models cdib,sasrec --seeds 2 --epochs 2 --split time "${small[@]}")

"$cdib" "${both[@]}" --grid beta=1,100 --out out --json >first.json
cmp first.json out/results.json
holds first.json '(.runs | length) == 12 and .baseline == "sasrec" and .comparisons == 2'
holds first.json '.data[0] | .name == "=a_b%<i>.csv" and (.periods | length) == 7 and .tests[0].corrected_p <= 1'
says out/report.html '=a_b%&lt;i&gt;.csv'
says out/results.csv "'=a_b%<i>.csv,cdib,beta="
says out/results.tex '=a\_b\%\textless{}i\textgreater{}.csv'
says out/results.tex '\label{tab:a-b-i-csv:accuracy}'
if gnuplot=$(command -v gnuplot); then
  says out/report.html '<svg'
  ! grep -q 'Charts are missing' out/report.html || fail "gnuplot refused a chart"
  (($(grep -c '<svg' out/report.html) == $(ls out/figures/*.svg | wc -l))) || fail "a chart has no SVG file"
  says out/figures/other-csv-periods-ndcg-10.svg ">$(jq -r '.data[1].models[0] | .title // .model' first.json)<"
  if "$gnuplot" -e 'set terminal pdfcairo' >/dev/null 2>&1; then
    for svg in out/figures/*.svg; do [[ $(head -c 5 "${svg%svg}pdf") == %PDF- ]] || fail "$svg has no PDF"; done
  fi

  # A gnuplot without the PDF terminal, and a second report in the same folder, on fewer data sets and without a grid.
  mkdir no-pdf
  printf '#!/bin/sh\nsed s/pdfcairo/absent/ | "%s" "$@"\n' "$gnuplot" >no-pdf/gnuplot
  chmod +x no-pdf/gnuplot
  cp -r out again
  PATH=$PWD/no-pdf:$PATH "$cdib" compare other.csv --models sasrec --seeds 2 --epochs 2 --split time "${small[@]}" \
    --out again >again.out
  says again.out 'Figures are missing as PDF'
  [[ -f again/figures/other-csv-periods-ndcg-10.svg ]] || fail "the SVG files went with the PDF files"
  ! ls again/figures | grep -E 'pdf$|^a-b|sweep' || fail "those figures are stale"
else
  echo "Skipping the charts: they need gnuplot"
fi
"$cdib" recommend "$(jq -r '.runs[0].file' first.json)" --history i1 >/dev/null

PATH=/nonexistent "$cdib" "${both[@]}" --grid beta=1,100 --out plain --runs out/runs >plain.out 2>plain.err
! grep -q epoch plain.err || fail "it trained again"
says plain/report.html 'gnuplot could not be run'
says plain.out 'gnuplot could not be run'
says plain.out 'has the highest NDCG@10'
[[ ! -e plain/figures ]] || fail "there are figures without gnuplot"

every=$("$cdib" models | awk '{ print $1 }' | paste -sd,)
"$cdib" compare other.csv --models "$every" --seeds 1 --epochs 1 --split time "${small[@]}" --out every --json >every.json
holds every.json '[.data[0].models[].model] == .models and all(.data[0].models[]; .coverage > 0)'
says every/report.html 'Only some models have the tuned recipe'
! grep -q 'tuned recipe' out/report.html || fail "cdib and sasrec have one recipe"

# Two processes share the work, and each ends with all of it.
"$cdib" "${both[@]}" --out left --runs common 2>left.err >/dev/null &
"$cdib" "${both[@]}" --out right --runs common 2>right.err >/dev/null
wait $!
cmp left/results.json right/results.json
(($(cat left.err right.err | grep -c ', run . of 4') == 8)) || fail "a run was trained twice"

endless=(compare other.csv --models sasrec --epochs 100000 --patience 100000 "${small[@]}" --out stopped)
for words in 'sasrec, seed 1' 'from its checkpoint'; do
  : >stopped.err
  "$cdib" "${endless[@]}" --seeds 1 2>stopped.err &
  until grep -q '^epoch' stopped.err || ! kill -0 $!; do sleep 0.05; done
  kill -TERM $!
  code=0 && wait $! || code=$?
  ((code == 143)) || fail "exit code $code"
  says stopped.err "$words"
done

"$cdib" "${endless[@]}" --seeds 3 --jobs 2 2>stopped.err &
until (($(grep -c ', run . of 3' stopped.err) == 2)) && [[ $(echo stopped/runs/*seed2*/*) == *.checkpoint* ]] || ! kill -0 $!; do sleep 0.05; done
kill -TERM $!
code=0 && wait $! || code=$?
((code == 143 && $(grep -c '^Stopped, and saved' stopped.err) == 2)) || fail "exit code $code: $(cat stopped.err)"

quick=(compare other.csv --seeds 1 --epochs 1 "${small[@]}" --out refused)
code=0 && "$cdib" "${quick[@]}" --models sasrec,popularity --set learning_rate=1e30 >failed.out || code=$?
((code == 1)) || fail "exit code $code"
holds refused/results.json '[.runs[].status] == ["failed", "finished"]'
refuses 2 "unknown model 'gpt'" "${quick[@]}" --models sasrec,gpt
refuses 2 "given twice" "${quick[@]}" --models sasrec,sasrec
refuses 2 "baseline 'cdib'" "${quick[@]}" --models sasrec --baseline cdib
refuses 2 "none of these models has the setting beta" "${quick[@]}" --models sasrec --grid beta=1,2
refuses 2 "dropout is 2" "${quick[@]}" --models sasrec --grid dropout=0.1,2
refuses 2 "no test cases" "${quick[@]}" --models sasrec --split none
refuses 2 "would overwrite" compare refused/runs.csv --models sasrec --out refused

# The recipes, on a made-up log in Retailrocket's form, and on an excerpt of the real one, too short to be filtered.
recipe=$(dirname "$0")/../../bench/paper
export CDIB=$cdib CDIB_MODELS=sasrec,cdib CDIB_SEEDS=1
shop 60 14 | awk -F, 'NR == 1 { print "timestamp,visitorid,event,itemid,transactionid" }
  NR > 1 { print $3 "000," $1 "," (NR % 20 ? "view" : "addtocart") "," $2 "," }' >events.csv
for experiment in accuracy ablations time-gap beta alpha1 alpha2 mask-loss dropout; do
  "$recipe" $experiment retailrocket events.csv paper --epochs 1 "${small[@]}" --set width=64 >/dev/null 2>recipe.err ||
    fail "$(cat recipe.err)"
  holds paper/retailrocket/$experiment/results.json \
    '.data[0].models[0].protocol | endswith("seen items kept; no repeat bias")'
done
holds paper/retailrocket/accuracy/results.json ".data[0].events == $(grep -c ,view, events.csv)"
sample=$2/data/samples/retailrocket-events.csv
if [[ -f $sample ]]; then
  "$recipe" accuracy retailrocket "$sample" sample 2>sample.err && fail "a hundred events passed its filters"
  says sample.err "$(grep -c ,view, "$sample") events"
  says sample.err "no events are left"
else
  echo "Skipped the last check: it needs $sample" && exit 77
fi
