# The README's chart, from the figures in speed.md and auto.md. In this folder: gnuplot headline.gnuplot
$speed << END
SASRec 78.3 23.0
CDIB 30.5 7.6
END
$accuracy << END
"MovieLens 1M" 20.58 20.07
Beauty 6.42 6.14
Sports 4.03 3.67
END

set terminal svg size 840,260 font "sans-serif,13" background "white"
set output "headline.svg"
set multiplot layout 1,2
set border 1 linecolor "#888888"
set xtics nomirror scale 0 textcolor "black"
unset ytics
set style fill solid noborder
set boxwidth 0.36
set key top right samplen 1
set offsets 0.2, 0.2, 0, 0
bars(data, other, format) = "plot for [c=2:3] ".data." using ($0 + 0.38 * (c - 2.5)):c with boxes " \
  ."linecolor rgb word('#0b6fb8 #b0b7bf', c - 1) title (c == 2 ? 'cdib' : '".other."'), " \
  ."for [c=2:3] '' using ($0 + 0.38 * (c - 2.5)):c:(sprintf('".format."', column(c))) with labels font ',12' offset 0,0.6 notitle, " \
  ."'' using 0:(NaN):xtic(1) notitle"

set title "Training targets a millisecond (MovieLens 100K)"
set yrange [0:91]
eval bars("$speed", "PyTorch", "%.1f")
set title "Test NDCG\\@10 in percent (leave-one-out)"
set yrange [0:23]
eval bars("$accuracy", "best published", "%.2f")
