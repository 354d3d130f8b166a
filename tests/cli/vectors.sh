#!/usr/bin/env bash
# Item vectors through the command, and NCL-SR's recipe.
source "$(dirname "$0")/helpers.bash"
shop 60 14 >shop.csv
printf 'u%d,fresh,1701300000\n' {1..20} >>shop.csv

# One model's learned vectors stand in for a text encoder's.
"$cdib" train shop.csv --model sasrec --split none --epochs 1 "${small[@]}" --out first.safetensors >/dev/null
"$cdib" export first.safetensors --item-vectors text.npy

"$cdib" train shop.csv --model ncl-sr --item-vectors text.npy --split time --epochs 1 "${small[@]}" \
  --out shop.safetensors >/dev/null
asking=(recommend shop.safetensors --history i1 -k 100 --json)
"$cdib" "${asking[@]}" >old.json
holds old.json 'all(.items[]; .id != "fresh")'
"$cdib" "${asking[@]}" --new-items text.npy >all.json
holds all.json 'any(.items[]; .id == "fresh")'
"$cdib" train shop.csv --model sasrec --item-vectors text.npy --epochs 1 "${small[@]}" --set width=8 --out narrow
refuses 2 "would overwrite text.npy" export narrow --item-vectors text.npy
refuses 2 "would overwrite" train shop.csv --item-vectors text.npy --out text.ids.txt

recipe() {
  CDIB=$cdib "$(dirname "$0")/../../bench/ncl-sr" "$1" shop shop.csv ncl --item-vectors text.npy \
    --epochs 1 "${small[@]}" >/dev/null
}
recipe crossings
holds ncl/shop/crossings/results.json '[.data[0].models[] | select(.preservation) | .model] == ["ncl-sr", "ncl-sr-nce"]'
says ncl/shop/crossings/report.html 'no guarantee of privacy'
recipe new-items
holds ncl/shop/new-items/results.json '.data[0].new_items | .items == 1 and .cases == 20'
says ncl/shop/new-items/report.html 'Items first seen after training'
