#!/usr/bin/env bash
# Files as they are downloaded.
source "$(dirname "$0")/helpers.bash"
shop 300 30 >shop.csv
libraries=$(ldd "$cdib")
if [[ $libraries != *libarchive* ]]; then
  refuses 2 xzcat inspect <(xz <shop.csv)
  echo "Skipped: the command was built without libarchive" && exit 77
fi
"$cdib" inspect shop.csv --json >clean.json

for tool in xz zstd bzip2 "bzip2 -1"; do
  $tool <shop.csv >packed
  same packed
  same - <packed
  { head -n 100 shop.csv | $tool && tail -n +101 shop.csv | $tool; } >joined
  same joined
  head -c -9 packed >short
  refuses 2 "cut short" inspect short
  echo u1,i1,1800000000 | cat packed - >appended
  refuses 2 "can't read appended" inspect appended
done

mkdir -p set/days set/__MACOSX
head -n 3000 shop.csv >set/days/día-2.csv && sed 2,3000d shop.csv >set/days/día-10.csv
printf 'item,title\ni1,Tea\n' >set/titles.csv
echo notes | tee set/README.txt >set/__MACOSX/._days
zip -qr set.zip set && tar czf set.tar.gz ./set && zip -q one.zip shop.csv set/README.txt
for archive in set.zip set.tar.gz; do
  same $archive/set/days
  refuses 2 "  $archive/set/titles.csv" inspect $archive
  refuses 2 "no such member" inspect $archive/set/absent.csv
done
refuses 2 "  set/titles.csv" inspect set
same one.zip
same one.zip/shop.csv
same - <one.zip
refuses 2 "several files" inspect <(zip -qj - set/days/*)
"$cdib" train shop.csv --model popularity --out model
"$cdib" recommend model --history i2 -k 99 --items set.zip/set/titles.csv --show title >titles.txt
says titles.txt Tea

mkdir split && cp shop.csv split/train.csv && printf 'user,item,time\nu1,i5,1703000000\n' >split/test.csv
zip -qr split.zip split
warns "already split" inspect split.zip

tar czf 2.tgz set/days/día-2.csv && tar czf 10.tgz set/days/día-10.csv && cat 2.tgz 10.tgz >joined.tgz
same joined.tgz
{ head -c -8 joined.tgz && printf 12345678; } >wrong-sum.tgz
refuses 2 damaged inspect wrong-sum.tgz
ln -s shop.csv link.csv && tar cf linked.tar shop.csv link.csv
refuses 2 "is a link" inspect linked.tar
mkdir daily && for day in {1..40}; do cp shop.csv daily/$day.csv; done && tar cf daily.tar daily
refuses 2 "unpacked anew" inspect daily.tar

zip -q -P secret locked.zip shop.csv
refuses 2 encrypted inspect locked.zip
touch '[Content_Types].xml' && zip -qnw book.xlsx '[Content_Types].xml'
refuses 2 "save the sheet as CSV" inspect book.xlsx
gzip -k shop.csv && zip -q twice.zip shop.csv.gz
refuses 2 "packed twice" inspect twice.zip

{ cat shop.csv && head -c 400M <(yes "$(printf %9999s)"); } | zstd -1 >bomb.zst
refuses 2 "expands to more than 500 times" inspect bomb.zst
truncate -s 200M zeros.csv && tar cf - zeros.csv | zstd -1 >bomb.tar.zst
refuses 2 "expands to more than 500 times" inspect bomb.tar.zst
mkdir many && (cd many && touch {1..4100}) && tar cf many.tar many
refuses 2 "more than 4096 members" inspect many.tar
